"""Stands in for pytest's `tmp_path` and `monkeypatch` while a scenario runs."""

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

lazy import pytest

from caughtby.commands.explain.names import fixtures_in


class Fixtures:
    def __init__(self) -> None:
        self._stack = ExitStack()
        self.folder = ""

    def make(self, codes: Iterable[str]) -> dict[str, object]:
        """Those that the code names."""
        wanted, made = fixtures_in(codes), dict[str, object]()
        if "tmp_path" in wanted:
            self.folder = tempfile.mkdtemp()
            self._stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
            made["tmp_path"] = Path(self.folder)
        if "monkeypatch" in wanted:
            made["monkeypatch"] = self._stack.enter_context(pytest.MonkeyPatch.context())
        return made

    def folder_of(self, path: str) -> str:
        return self.folder if self.folder and Path(path).is_relative_to(self.folder) else ""

    def tear_down(self) -> None:
        self.folder = ""
        self._stack.close()
