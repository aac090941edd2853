import sys

try:
    from caughtby.cli import main

    sys.exit(main())
except KeyboardInterrupt:  # before `main` has taken the signals over
    print("caughtby: interrupted", file=sys.stderr)
    sys.exit(130)
