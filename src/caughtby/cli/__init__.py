"""The command line: it parses, calls and prints.

Each command is a module here with `add_arguments(parser)` and `run(args) -> Exit`, imported when it is used.
"""

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from caughtby.model.errors import CaughtbyError, Exit

_COMMANDS = {
    "check": "run the named mutants, print the kill matrix and prove every claim",
    "score": "run the automatic mutants, print the survivors and the score",
    "explain": "show who catches a mutant, or find an input that exposes it",
    "add": "turn an edit into a named mutant",
    "refresh": "rewrite patches against today's source",
    "merge": "join the results of shards, then gate and report",
    "init": "set a project up",
    "learn": "a learner's loop over a chapter",
}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        return int(args.run(args))
    except CaughtbyError as error:
        print(f"caughtby: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        print("caughtby: interrupted", file=sys.stderr)
        return Exit.INTERRUPTED
    except BrokenPipeError:
        sys.stdout = None  # or the flush at exit fails again
        return Exit.INTERRUPTED
    except OSError as error:
        print(f"caughtby: {error}. Check the free space and permissions, then run again.", file=sys.stderr)
        return Exit.INTERNAL
    except Exception:
        import traceback

        traceback.print_exc()
        print("caughtby: internal error; please report it with the traceback above", file=sys.stderr)
        return Exit.INTERNAL


def _parse(argv: list[str]) -> argparse.Namespace:
    split = argv.index("--") if "--" in argv else len(argv)
    parser = argparse.ArgumentParser(
        prog="caughtby", description="Prove that your tests catch the mistakes they claim to catch."
    )
    if "--version" in argv[:1]:
        from importlib.metadata import version

        parser.add_argument("--version", action="version", version=f"caughtby {version('caughtby')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, job in _COMMANDS.items():
        command = commands.add_parser(name, help=job, description=job, allow_abbrev=False)
        if name in argv[:1]:
            module = import_module(f"caughtby.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv[:split] or ["--help"])
    args.to_pytest = argv[split + 1 :]
    return args
