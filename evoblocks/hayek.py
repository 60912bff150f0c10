"""`python -m evoblocks.hayek`"""

import sys

from evoblocks.cli.learn import main

if __name__ == "__main__":
    sys.exit(main("hayek"))
