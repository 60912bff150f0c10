"""`python -m evoblocks.hayek`"""

from evoblocks.cli.guard import exit_with
from evoblocks.cli.learn import main

if __name__ == "__main__":
    exit_with(lambda: main("hayek"))
