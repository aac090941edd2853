import sys

from caughtby.cli import main

sys.exit(main())
