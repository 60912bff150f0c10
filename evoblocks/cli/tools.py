"""The flags of `evoblocks show|verify|solve|replay|plot|study`."""

import importlib
from collections.abc import Sequence

from evoblocks.cli.guard import Parser, add_worker_flags, guarded
from evoblocks.core.version import VERSION


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> int:
        flags = _parser().parse_args(arguments)
        return getattr(importlib.import_module("evoblocks.cli.commands"), flags.command)(flags)

    return guarded(command)


def _parser() -> Parser:
    parser = Parser(
        prog="evoblocks",
        description="Read, check and use evolved programs.",
        epilog="To evolve one: python -m evoblocks.tr_gp, or python -m evoblocks.hayek.",
    )
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, about: str, program: bool = True) -> Parser:
        command = commands.add_parser(name, help=about, description=about)
        if program:
            command.add_argument("program", help="a .tr or .post file, or a run's folder")
        return command

    show = add("show", "print a program in a form that people can read")
    show.add_argument(
        "--as", dest="form", choices=("rules", "sexpr", "tree", "python"), help="default: rules"
    )
    show.add_argument("--raw", action="store_true", help="do not simplify it first")
    show.add_argument("--save", metavar="FILE", help="draw the tree as .png, .svg or .pdf")

    verify = add("verify", "prove a program or check it on every case; print one that fails")
    verify.add_argument("problems", nargs="?", help="for a domain's policy: a folder of problems")
    verify.add_argument(
        "--up-to", type=int, metavar="N", help="check all sizes to N, and sample none"
    )
    verify.add_argument(
        "--disturb", type=float, metavar="P", help="chance a tick that a block is moved"
    )
    verify.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_worker_flags(verify)

    solve = add("solve", "print a checked plan for a PDDL problem, or the turns for a cube")
    solve.add_argument("problem", nargs="?", help="a PDDL problem file")

    replay = add("replay", "step through one instance, or save it as an animation")
    replay.add_argument("problem", nargs="?", help="a PDDL problem file")
    replay.add_argument(
        "--start", help="towers such as '2 0 | 1 3', or stacks such as '(ab)()(ba)()'"
    )
    replay.add_argument("--goal", help="towers from the bottom up")
    replay.add_argument(
        "--delay", type=float, metavar="SECONDS", help="between steps (default: 0.6)"
    )
    replay.add_argument("--step", action="store_true", help="wait for Enter at each step")
    replay.add_argument("--save", metavar="FILE.gif", help="save an animation instead")

    for command in (solve, replay):
        command.add_argument("--scramble", metavar="TURNS", help='of a cube, such as "R U2 F\'"')
    for command in (verify, solve):
        command.add_argument(
            "--search", action="store_true", help="where a domain's policy fails, search for a plan"
        )
        command.add_argument(
            "--max-seconds", type=float, metavar="T", help="with --search (default: 60 a problem)"
        )
        command.add_argument(
            "--max-memory", type=int, metavar="MB", help="with --search (default: 2000)"
        )
    for command in (verify, solve, replay):
        command.add_argument(
            "--domain", metavar="FILE", help="default: domain.pddl beside or above"
        )
    for command in (show, verify, replay):
        command.add_argument("--blocks", type=int, metavar="N", help="default: as the file says")
        command.add_argument(
            "--semantics", choices=("tr", "paper"), help="default: as the file says, else tr"
        )
    for command in (verify, replay):
        command.add_argument(
            "--seed", type=int, default=0, metavar="S", help="for what is drawn at random"
        )

    add("plot", "draw a run's plots again, as PNG, PDF and SVG", program=False).add_argument(
        "run", help="a run's folder or name"
    )

    study = add("study", "run seeds times settings; run it again to resume", program=False)
    study.add_argument("file", help="the study's TOML file")
    study.add_argument("--out", metavar="DIR", default=".", help="where runs/ and plots/ go")
    study.add_argument("--name", help="the study's folder (default: the file's name)")
    study.add_argument("--quiet", action="store_true", help="show no progress")
    study.add_argument("--teacher", metavar="FILE.py:NAME", help="a function to imitate first")
    add_worker_flags(study)
    for command in (show, verify, replay, study):
        command.add_argument("--world", metavar="FILE.py:NAME", help="a world of your own")
        command.add_argument("--gym", metavar="MODULE:ID", help="a Gymnasium environment")
    return parser
