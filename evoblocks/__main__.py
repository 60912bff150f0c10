"""`python -m evoblocks`, also installed as `evoblocks`."""

import sys

from evoblocks.cli.tools import main

if __name__ == "__main__":
    sys.exit(main())
