"""`python -m evoblocks`, also installed as `evoblocks`."""

from evoblocks.cli.guard import exit_with
from evoblocks.cli.tools import main


def script() -> None:
    exit_with(main)


if __name__ == "__main__":
    script()
