"""`python -m evoblocks.tr_gp`"""

import sys

from evoblocks.cli.learn import main

if __name__ == "__main__":
    sys.exit(main("tr_gp"))
