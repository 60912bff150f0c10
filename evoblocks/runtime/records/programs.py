"""Read a `.tr` or a `.post` file. Only the language that it needs is loaded."""

import re
from pathlib import Path
from typing import Any

from evoblocks.blocks.files import lists_block_moves
from evoblocks.core.errors import InputError
from evoblocks.core.text import read_text
from evoblocks.rules.program import Program

_FEATURES = re.compile(r"^\ufeff?[^\S\n]*vocabulary[^\S\n]*:[^\S\n]*features\b", re.I | re.M)
_LAST_RULE = re.compile(r"^[^\S\n]*(\d+\.)?[^\S\n]*otherwise[^\S\n]*(->|→)", re.I | re.M)
# It names a PDDL domain or holds one; or it has a PDDL variable, or what is printed under a policy.
_DOMAIN = re.compile(r"^\ufeff?[^\S\n]*(domain[^\S\n]*:|\(\s*define\b)", re.I | re.M)
_PASTED = re.compile(
    r"^[^#\n]*(\w[+']*[\s(]|,\s*)\?[a-z]\s*[,)]|^\s*The first rule with", re.I | re.M
)
_HEADER = re.compile(r"^\ufeff?[^\S\n]*(world|colours|vocabulary|blocks)[^\S\n]*:", re.I | re.M)


def _is_for_domain(text: str) -> bool:
    return bool(_DOMAIN.search(text) or (_PASTED.search(text) and not _HEADER.search(text)))


def load_program(
    path: str | Path,
    blocks: int | None = None,
    semantics: str | None = None,
    *,
    world: Any = None,
    gym: str | None = None,
) -> Program:
    """Read a program of any kind.

    Args:
        path: A `.tr` or `.post` file, a file of rules as they are printed, or a run's folder.
        blocks: Overrides the header of a T-R program for a fixed set of blocks.
        semantics: "tr" or "paper". It overrides that header too.
        world: The world of your own that a Post program is for, or that rules over features are
            for if their file does not declare those.
        gym: For such rules, the ID of a Gymnasium environment instead.

    Returns:
        The program. `str()` gives its file, `lines()` its rules and `tree` its DEAP tree.

    Raises:
        InputError: If the file cannot be read, or has a mistake: with its line and column.
    """
    if (folder := Path(path)).is_dir():
        best = [folder / name for name in ("best.tr", "best.post") if (folder / name).exists()]
        if not best:
            raise InputError(f"{path} has no best.tr or best.post; for an `Economy`, read best.txt")
        path = best[0]
    text, suffix = read_text(path), Path(path).suffix.lower()
    is_printed = _LAST_RULE.search(text) and not lists_block_moves(text) and suffix != ".post"
    if _FEATURES.search(text) or (is_printed and not _is_for_domain(text)):
        return _read_features(text, str(path), blocks, semantics, world, gym)
    arrows = re.search(r"^[^#\n]*(->|→)", text, re.MULTILINE)
    is_tr = suffix == ".tr" or lists_block_moves(text) or _is_for_domain(text)
    if suffix == ".post" or (arrows and not is_tr):
        if semantics is not None:
            raise InputError("semantics would do nothing for a Post program")
        return read_post(text, str(path), world=world)
    return read_tr(text, str(path), blocks, semantics)


def read_post(text: str, file: str = "<text>", *, world: Any = None) -> Program:
    """Read a Post program from the text of a `.post` file.

    Args:
        text: The program.
        file: The name by which errors call it.
        world: The `StringWorld` that it is for. Blocks World and the cube need none.

    Returns:
        The program. `actions(fields)`, or a call, gives what it does on a list of strings.

    Raises:
        InputError: For a mistake in the text, or a rule that does not fit the world, with its
            line and column.
    """
    text = text.removeprefix("\ufeff")
    from evoblocks.post.cube.notation import is_cube_file

    if world is None and is_cube_file(text):
        from evoblocks.post.cube.program import read_cube_program

        return read_cube_program(text, file)
    from evoblocks.post.program import read_string_program

    return read_string_program(text, file, world=world)


def read_tr(
    text: str, file: str = "<text>", blocks: int | None = None, semantics: str | None = None
) -> Program:
    """Read a T-R program from the `text` of a `.tr` file, which errors call `file`.

    `blocks`, `semantics`, the result and the errors are as for `load_program`.
    """
    if _is_for_domain(text):
        from evoblocks.planning.program import read_policy

        if blocks is not None or semantics == "paper":
            raise InputError("a policy for a domain takes no blocks, and has tr semantics only")
        return read_policy(text, file)
    if _FEATURES.search(text):
        return _read_features(text, file, blocks, semantics)
    from evoblocks.blocks.reading import read_blocks_program

    return read_blocks_program(text, file, blocks, semantics)


def _read_features(
    text: str, file: str, blocks: int | None, semantics: str | None, *world: Any
) -> Program:
    from evoblocks.worlds.language.files import read_features

    if blocks is not None or semantics == "paper":
        raise InputError("a program over features takes no blocks, and has tr semantics only")
    return read_features(text.removeprefix("\ufeff"), file, *world)
