"""Which Python runs the tests, and handing a command over to it."""

import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from caughtby.model.errors import UsageError
from caughtby.project import borrowing
from caughtby.project.files import read_text

_DESCRIBE = (
    "import importlib.util, json, sys, sysconfig; print(json.dumps([sys.prefix, sys.version.split()[0], "
    "sysconfig.get_config_var('EXT_SUFFIX'), bool(importlib.util.find_spec('pytest'))]))"
)
_PATIENCE_SECONDS = 30


class _Environment(NamedTuple):
    prefix: str
    version: str
    extension_suffix: str  # the same in two Pythons that can load each other's compiled modules
    has_pytest: bool


def hand_over(root: Path, named: str, argv: Sequence[str]) -> None:
    """Returns only if the tests are to run in this Python. Otherwise the command starts again in theirs."""
    chosen = root / (named or os.environ.get("VIRTUAL_ENV") or ".venv")
    if chosen.name == ".venv" and chosen.is_file():  # it holds the environment's path (PEP 832)
        chosen = chosen.parent / read_text(chosen).strip()
    if borrowing.folders or _is_ours(chosen) or not (named or chosen.is_dir()):
        return
    python = (
        chosen / ("Scripts/python.exe" if os.name == "nt" else "bin/python") if chosen.is_dir() else chosen
    )
    theirs = _describe(python)
    if theirs and _is_ours(Path(theirs.prefix)):
        return
    if not named and not (theirs and theirs.has_pytest):
        print(f"{chosen} has no pytest, so the tests run in caughtby's own environment.", file=sys.stderr)
        return
    _require_usable(python, theirs)
    if not named:
        print(f"The tests run in {chosen} (change it with --python).", file=sys.stderr, flush=True)
    command = borrowing.command("caughtby", *argv, python=str(python), lent=borrowing.own_folders())
    if os.name == "nt":  # it has no real exec
        os._exit(subprocess.call(command))
    os.execv(python, command)


def _is_ours(prefix: Path) -> bool:
    return prefix.resolve() == Path(sys.prefix).resolve()


def _describe(python: Path) -> _Environment | None:
    try:
        output = subprocess.check_output(
            [python, "-I", "-B", "-c", _DESCRIBE],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_PATIENCE_SECONDS,
        )
        return _Environment(*json.loads(output.splitlines()[-1]))
    except OSError, subprocess.SubprocessError, ValueError, TypeError, IndexError:
        return None


def _require_usable(python: Path, theirs: _Environment | None) -> None:
    if theirs is None:
        raise UsageError(f"{python} is not a Python that runs. Give --python an environment or its python.")
    if theirs.extension_suffix != sysconfig.get_config_var("EXT_SUFFIX"):
        ours = sysconfig.get_python_version()
        raise UsageError(
            f"{python} is Python {theirs.version}, but caughtby is installed for {ours}. They must be "
            f"the same version and kind of build. Make the project's environment with Python {ours}; or, if "
            f"its Python is no older, install caughtby with that one (`uv tool install --python {python}`)."
        )
    if not theirs.has_pytest:
        raise UsageError(f"{python} has no pytest. Install the project's test dependencies there.")
