"""Runs caughtby in a Python where it is not installed, with the packages of its own environment.

The controller takes all of them. A worker takes only what the project lacks, and the tests do not see that.
This file is also the script that starts each such process, so it imports only from the standard library.
"""

import os
import runpy
import sys
from collections import ChainMap
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from sys import _getframe  # as it is now, before a test can replace it
from types import FrameType, ModuleType

folders: list[str] = []  # what this process borrows from; empty if caughtby is installed here
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_IMPORTLIB = ("<frozen importlib", os.path.join(os.path.dirname(os.__file__), "importlib", ""))
_hidden: dict[str, ModuleType] = {}


def own_folders() -> list[str]:
    installed = (entry for entry in sys.path if entry.endswith("-packages"))
    return list(dict.fromkeys([os.path.dirname(_PACKAGE), *installed]))


def command(module: str, *args: str, python: str = sys.executable, lent: Sequence[str] = ()) -> list[str]:
    """As `python -m module`."""
    how = [__file__, os.pathsep.join(lent or folders)] if lent or folders else ["-m"]
    return [python, "-P", *how, module, *args]


def hide_from_tests() -> None:
    """What a worker has borrowed so far becomes as absent as it is in the project's own pytest."""
    for name, module in list(sys.modules.items()) if folders else ():
        if _is_borrowed(getattr(module, "__file__", None) or "") and name.partition(".")[0] != "caughtby":
            _hidden[name] = sys.modules.pop(name)
            if vars(module).get("sys") is sys:
                vars(module)["sys"] = _SysWithHidden()


class _SysWithHidden:
    """`sys` for a hidden module, as psutil looks itself up in `sys.modules`."""

    def __getattr__(self, name: str) -> object:
        return ChainMap(_hidden, sys.modules) if name == "modules" else getattr(sys, name)


def _is_borrowed(file: str) -> bool:
    return file.startswith(tuple(folder + os.sep for folder in folders))


class _Lender:
    """A finder that answers only our own code and what it has borrowed."""

    def __init__(self, *, of_hidden: bool) -> None:
        self._of_hidden = of_hidden

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in _hidden if self._of_hidden else path:
            return None
        if not (_is_borrowed(importer := _importing_file()) or importer.startswith(_PACKAGE + os.sep)):
            return None
        return ModuleSpec(name, self) if self._of_hidden else PathFinder.find_spec(name, folders)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _hidden[spec.name]

    def exec_module(self, module: ModuleType) -> None:
        """It has run already."""


def _importing_file() -> str:
    frame: FrameType | None = _getframe(1)
    while frame and (frame.f_code.co_name == "find_spec" or frame.f_code.co_filename.startswith(_IMPORTLIB)):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""


def start(lent: str, module: str, *args: str) -> None:
    # An environment with system packages may have one of these folders already, and its tests rely on that.
    folders.extend(
        folder for folder in lent.split(os.pathsep) if module == "caughtby" or folder not in sys.path
    )
    sys.argv[:] = [module, *args]
    if module == "caughtby":
        sys.path[:0] = folders
    else:
        sys.meta_path[:] = [_Lender(of_hidden=True), *sys.meta_path, _Lender(of_hidden=False)]
    runpy.run_module(module, run_name="__main__")


if __name__ == "__main__":
    _spec = PathFinder.find_spec("caughtby", [os.path.dirname(_PACKAGE)])
    assert _spec
    sys.modules["caughtby"] = module_from_spec(_spec)
    import_module("caughtby.project.borrowing").start(*sys.argv[1:])  # the copy that the others import
