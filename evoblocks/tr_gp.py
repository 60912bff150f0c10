"""`python -m evoblocks.tr_gp`"""

from evoblocks.cli.guard import exit_with
from evoblocks.cli.learn import main

if __name__ == "__main__":
    exit_with(lambda: main("tr_gp"))
