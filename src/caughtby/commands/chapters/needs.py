"""The files that a chapter may use, judged generously by the words in its code.

This tells which chapters a change can affect.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from posixpath import basename, dirname

from caughtby.model.mutant import Mutant
from caughtby.mutants.named.course import unit_paths
from caughtby.mutants.named.load import SUFFIXES
from caughtby.project.layout import walk
from caughtby.project.settings import Settings

_LOADED_UNASKED = (
    "__init__.py",
    "conftest.py",
    "pyproject.toml",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "tox.ini",
)
_SCANNED = (".py", *SUFFIXES, ".toml", ".ini", ".cfg")
_PROSE = (".md", ".rst")
# Code that finds files or modules without spelling their names may use any of them.
_SEARCHES = re.compile(
    rb"\b(?:pkgutil|import_module|__import__|[ri]?glob|listdir|iterdir|scandir|walk|entry_points)\b *[(.]"
)


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _and_parents(path: str) -> Iterator[str]:
    while path not in ("", "/"):
        yield path
        path = dirname(path)


class Needs:
    def __init__(
        self, settings: Settings, chapters: Mapping[str, Settings], mutants: Mapping[str, Sequence[Mutant]]
    ) -> None:
        self._root, self._chapters, self._mutants = settings.root, chapters, mutants
        self._children: dict[str, list[str]] = defaultdict(list)
        self._files: set[str] = set()
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path, entry in walk(settings.root, settings.exclude):
            self._children[dirname(path)].append(path)
            if not entry.is_dir(follow_symlinks=False):
                self._files.add(path)
                name = basename(dirname(path)) if entry.name == "__init__.py" else entry.name
                if not name.endswith(SUFFIXES):  # tests do not read patches
                    self._by_stem[re.split(r"\W", name)[0]].append(path)
        self._links = {path for path in self._files if (settings.root / path).is_symlink()}
        users = defaultdict(list)
        for name, chapter in chapters.items():
            for path in {*self._declared(chapter), *unit_paths(chapter), *self._edited(name)}:
                users[path].append(name)
        self._owner = {path: names[0] for path, names in users.items() if len(names) == 1 and path in self}
        self.of = cache(self._of)
        self._scan = cache(self._read)

    def __contains__(self, path: str) -> bool:
        return path in self._files or path in self._children

    def affected(self, name: str, changed: Iterable[str]) -> bool:
        """A changed file that is no chapter's own, such as a shared fixture, affects them all."""
        declared = set(self._declared(self._chapters[name]))
        for path in (path for path in changed if "__pycache__/" not in path):
            owners = {self._owner[place] for place in _and_parents(path) if place in self._owner}
            owners = owners or self._chapters.keys() & path.split("/")
            needed = self.of(name)
            if name in owners or (path in needed if needed is not None else not path.endswith(_PROSE)):
                return True
            gone = path not in self._files and path.endswith(".py")  # whoever imported it is broken now
            if gone or not (owners or (path.endswith(_PROSE) and declared.isdisjoint(_and_parents(path)))):
                return True
        return False

    def _declared(self, chapter: Settings) -> list[str]:
        return [*chapter.source, *(test.partition("::")[0] for test in chapter.tests), chapter.mutants]

    def _edited(self, name: str) -> set[str]:
        return {edit.file.path for mutant in self._mutants.get(name, ()) for edit in mutant.edits}

    def _of(self, name: str) -> frozenset[str] | None:
        """None if it may use any file."""
        chapter = self._chapters[name]
        own = [
            path
            for path in self._declared(chapter)
            if self._owner.get(path) == name or path not in chapter.source
        ]
        waiting = [file for path in (*own, *self._edited(name)) for file in self._below(path)]
        needed: set[str] = set()
        while waiting:
            if (path := waiting.pop()) in needed:
                continue
            needed.add(path)
            words = self._scan(path)
            if words is None or not chapter.tests:
                return None
            folders = (*_and_parents(dirname(path)), "")
            unasked = (f"{folder}/{file}".lstrip("/") for folder in folders for file in _LOADED_UNASKED)
            waiting += self._files.intersection(unasked)
            near = {dirname(path), *chapter.pythonpath, *chapter.source, ""}
            for word in words:
                files = self._by_stem.get(word, ())
                waiting += (file for file in files if len(files) == 1 or self._means(file, words, near))
        return frozenset(needed)

    def _means(self, file: str, words: frozenset[str], near: set[str]) -> bool:
        """Of several files with one name, code means those at hand and those whose folder it names too."""
        folder = dirname(file.removesuffix("/__init__.py"))
        owner = next((self._owner[place] for place in _and_parents(file) if place in self._owner), "")
        named = _words(basename(folder)) <= words
        return (
            folder in near
            or not owner
            or (named and (owner not in folder.split("/") or _words(owner) <= words))
        )

    def _below(self, path: str) -> Iterator[str]:
        if path in self._files:
            yield path
        for child in self._children.get("" if path == "." else path, ()):
            yield from self._below(child)

    def _read(self, path: str) -> frozenset[str] | None:
        if path in self._links:
            return None
        if not path.endswith(_SCANNED):
            return frozenset()
        data = (self._root / path).read_bytes()
        return None if _SEARCHES.search(data) else _words(data.decode(errors="replace"))
