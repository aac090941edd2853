"""What a test has set up around its calls: files, variables, the working folder, patches and the clock."""

import base64
import json
import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import FrameType, ModuleType
from typing import NamedTuple

from caughtby.commands.explain.names import hint_of, names_in
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.spelling import Speller, Unspellable

_MOST_FILES = 20
_MOST_BYTES = 64 * 1024  # of one file
_LONGEST_BYTES = 200  # that are written as they are
_DAY = 86_400
_SETATTR, _UNDO = PATCHING = "MonkeyPatch.setattr", "MonkeyPatch.undo"


class Setting(NamedTuple):
    """Statements in which the fixtures `tmp_path` and `monkeypatch` may appear."""

    do: str
    undo: str = ""


Settings = dict[str, Setting]  # by what each sets


def changes(before: Settings, now: Settings) -> list[str]:
    undone = [setting.undo for key, setting in reversed(before.items()) if key not in now and setting.undo]
    return undone + [setting.do for key, setting in now.items() if before.get(key) != setting]


class Surroundings:
    def __init__(self, project: Project, speller: Speller) -> None:
        self._project, self._speller = project, speller
        speller.temporary = self._folder_of
        self.folders: set[str] = (
            set()
        )  # the temporary ones that spelled values have named since it was cleared
        temporary = re.escape(os.path.realpath(tempfile.gettempdir()))
        self._temporary = re.compile(rf"{temporary}([/\\]pytest-of-[^/\\]+[/\\][^/\\]+)?[/\\][^/\\]+")
        self._variables: dict[str, str] | None = None
        self._patches: dict[int, Settings] = {}  # by the id of their MonkeyPatch
        self._started = time.time()

    def begin_tests(self) -> None:
        """Variables that were set while collecting will be set for the proposed test too."""
        if self._variables is None:
            self._variables = dict(os.environ)

    def notice(self, frame: FrameType) -> None:
        """Takes a call of one of the methods in PATCHING."""
        with suppress(Unspellable, KeyError):
            patcher = id(frame.f_locals["self"])
            if frame.f_code.co_qualname == _SETATTR:
                self._add_patch(patcher, *(frame.f_locals[name] for name in ("target", "name", "value")))
            else:
                del self._patches[patcher]

    def now(self, folders: set[str]) -> Settings:
        """With the files in `folders`, to which it adds those that the rest names."""
        self.folders = folders
        rest = {key: setting for patches in self._patches.values() for key, setting in patches.items()}
        rest |= dict(self._process())
        self.folders = set()
        return dict(self._files(sorted(folders))) | rest

    def _add_patch(self, patcher: int, target: object, name: object, value: object) -> None:
        if isinstance(target, ModuleType) and self._project.is_test(self._project.path_of_module(target)):
            return
        *place, new = map(
            self._speller.spell, (target, name) if isinstance(target, str) else (target, name, value)
        )
        code = f"monkeypatch.setattr({', '.join(place)}, {new})"
        if not any(map(hint_of, names_in(code))):
            self._patches.setdefault(patcher, {})[" ".join(place)] = Setting(code)

    def _process(self) -> Iterator[tuple[str, Setting]]:
        spell = self._speller.spell
        if self._variables is not None:
            variables = dict(os.environ)
            for name in sorted({name for name, _ in variables.items() ^ self._variables.items()}):
                delete = f"monkeypatch.delenv({name!r}, raising=False)"
                if name not in variables:
                    yield f"${name}", Setting(delete)
                elif not name.startswith("PYTEST_"):
                    yield (
                        f"${name}",
                        Setting(f"monkeypatch.setenv({name!r}, {spell(variables[name])})", delete),
                    )
        if self._folder_of(os.getcwd()):
            yield "folder", Setting(f"monkeypatch.chdir({spell(Path.cwd())})")
        if abs((now := time.time()) - self._started) > _DAY:  # whatever froze it
            yield "clock", Setting(f"monkeypatch.setattr('time.time', lambda: {now!r})")

    def _files(self, folders: Iterable[str]) -> Iterator[tuple[str, Setting]]:
        for folder in folders:
            for path in sorted(islice(Path(folder).rglob("*"), _MOST_FILES)):
                name = f"(tmp_path / {path.relative_to(folder).as_posix()!r})"
                if path.is_dir():
                    yield name, Setting(f"{name}.mkdir(exist_ok=True)")
                elif path.is_file() and path.stat().st_size <= _MOST_BYTES:
                    yield name, Setting(f"{name}.{self._writing(path.read_bytes())}", f"{name}.unlink()")

    def _writing(self, content: bytes) -> str:
        if content.isascii() and (text := content.decode()).replace("\n", "").isprintable():
            with suppress(ValueError, Unspellable):
                if isinstance(data := json.loads(text), dict | list):  # so that its values can be varied
                    return f"write_text({self._speller.module('json')}.dumps({self._speller.spell(data)}))"
            return f"write_text({text!r})"
        if len(content) <= _LONGEST_BYTES:
            return f"write_bytes({content!r})"
        return (
            f"write_bytes({self._speller.module('base64')}.b64decode({base64.b64encode(content).decode()!r}))"
        )

    def _folder_of(self, path: str) -> str:
        """The test's temporary folder that holds this path, if any does."""
        if not (match := self._temporary.match(path)) or path.startswith(self._project.tree[:-1]):
            return ""
        folder = match[0] if os.path.isdir(match[0]) else os.path.dirname(match[0])
        self.folders.add(folder)
        return folder
