"""Which code is the project's, and which is its tests'."""

import os
import re
import sys
from collections.abc import Iterable
from functools import cache
from types import ModuleType

import caughtby

_TESTING = re.compile(r"(^|/)(tests?/|testing/|conftest\.py$|test_[^/]*$)|_test\.py$")
_OUR_FOLDER = os.path.dirname(caughtby.__file__) + os.sep


class Project:
    def __init__(self, tree: str, sources: Iterable[str], test_files: Iterable[str] = ()) -> None:
        self.tree, self.sources, self._test_files = tree, set(sources), set(test_files)
        self.filenames = {os.path.normpath(tree + path): path for path in self.sources}
        self.path, self.is_test = cache(self._path), cache(self._is_test)
        self._modules: tuple[object, dict[str, ModuleType]] = None, {}

    def _path(self, filename: str | None) -> str:
        """Relative to the project; empty for a file outside it."""
        filename = os.path.normpath(filename or "")
        if not filename.startswith(self.tree) or "site-packages" in filename[len(self.tree) :]:
            return ""
        path = filename[len(self.tree) :].replace(os.sep, "/")
        # The harness may itself lie in the project, and its hooks are not the tests' calls.
        return "" if filename.startswith(_OUR_FOLDER) and path not in self.sources else path

    def _is_test(self, path: str) -> bool:
        return path not in self.sources and (path in self._test_files or bool(_TESTING.search(path)))

    def path_of_module(self, module: object) -> str:
        return self.path(vars(module).get("__file__")) if isinstance(module, ModuleType) else ""

    def home(self, definition: object) -> str:
        """The path of the module that defines a class or function."""
        return self.path_of_module(sys.modules.get(getattr(definition, "__module__", None) or ""))

    def modules(self) -> dict[str, ModuleType]:
        """Looked up anew only after an import, as the recorder asks for each value that it cannot write."""
        if self._modules[0] != (stamp := (len(sys.modules), next(reversed(sys.modules.values())))):
            loaded = list(sys.modules.items())
            self._modules = stamp, {name: module for name, module in loaded if self.path_of_module(module)}
        return self._modules[1]
