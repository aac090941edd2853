"""The command line: it parses, calls and prints.

Each command is a module here with `add_arguments(parser)` and `run(args) -> Exit`, imported when it is used.
This module imports next to nothing, so that signals are handled from the start.
"""

import io
import os
import sys
lazy import shlex
lazy import traceback

from caughtby.cli.stopping import Stopper
from caughtby.model.errors import CannotJudge, CaughtbyError, Exit
lazy from caughtby.cli.dispatch import parse
lazy from caughtby.project.secrets import redactor


def main(argv: list[str] | None = None) -> int:
    """With no `argv`, it runs as the program, and expects the process to exit afterwards."""
    stopper = Stopper()
    try:
        try:
            stopper.armed = True
            code = _run(sys.argv[1:] if argv is None else argv)
        finally:
            stopper.armed = False
        return _interrupted() if stopper.requested else code
    except BaseException as error:
        # After a signal any error is its doing: a library wraps the interrupt, or a child dies of it too.
        if stopper.requested or isinstance(error, KeyboardInterrupt):
            return _interrupted()
        if not isinstance(error, Exception):
            raise
        return _failed(error, sys.argv[1:] if argv is None else argv)
    finally:
        stopper.release(exiting=argv is None)


def _run(argv: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    args = parse(argv)
    return int(args.run(args))


def _interrupted() -> Exit:
    print("caughtby: interrupted", file=sys.stderr)
    return Exit.INTERRUPTED


def _failed(error: Exception, argv: list[str]) -> Exit:
    if isinstance(error, BrokenPipeError):
        sys.stdout = None  # or the flush at exit fails again
        return Exit.INTERRUPTED
    if isinstance(error, CaughtbyError):
        text = f"caughtby: {error}"
        if isinstance(error, CannotJudge) and error.way_on:
            command = ["caughtby", *argv, *(() if "--" in argv else ["--"]), *error.way_on.pytest_args]
            text += f"\n\n{error.way_on.introduction}\n  {shlex.join(command)}"
    elif isinstance(error, OSError):
        text = f"caughtby: {error}. Check the free space and permissions, then run again."
    else:
        text = "".join(traceback.format_exception(error))
        text += "caughtby: internal error; please report it with the traceback above"
    print(redactor(os.environ)(text), file=sys.stderr)
    return error.exit_code if isinstance(error, CaughtbyError) else Exit.INTERNAL
