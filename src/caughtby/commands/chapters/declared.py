"""Which chapters there are, and the settings of each."""

import glob
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from msgspec.structs import replace

from caughtby.model.errors import UsageError
from caughtby.mutants.named import course
from caughtby.project.settings import Settings

PLACEHOLDER = "{chapter}"


def find_chapters(settings: Settings) -> dict[str, Settings]:
    """By name, in order. Empty if the project is not one of chapters."""
    if PLACEHOLDER in settings.mutants:
        return {name: _fill(settings, name) for name in _matches(settings)}
    if any(PLACEHOLDER in path for path in (*settings.source, *settings.tests, *settings.pythonpath)):
        raise UsageError(
            f"Chapters are found by their mutants. Put {PLACEHOLDER} in the mutants setting too."
        )
    return _course_chapters(settings)


def choose(chapters: dict[str, Settings], patterns: Sequence[str]) -> dict[str, Settings]:
    chosen = set()
    for pattern in (pattern.strip().strip("/") for pattern in patterns):
        names = (
            [pattern]
            if pattern in chapters
            else [n for n in chapters if fnmatchcase(n.lower(), pattern.lower())]
        )
        if not names:
            close = get_close_matches(pattern, chapters, cutoff=0)
            remedy = (
                f"The nearest: {', '.join(close)}." if close else "This project has none: drop --chapter."
            )
            raise UsageError(f"There is no chapter {pattern!r}. {remedy}")
        chosen.update(names)
    return {name: chapter for name, chapter in chapters.items() if name in chosen or not patterns}


def focus(settings: Settings, id: str = "") -> tuple[Settings, str]:
    """The settings of the one chapter that --chapter or an id like `CHAPTER/s01` names, and the id in it."""
    chapters = choose(find_chapters(settings), settings.chapter)
    name, _, rest = id.partition("/")
    if rest and name in chapters:
        settings, id = chapters[name], rest
    elif len(chapters) == 1:
        [settings] = chapters.values()
    elif chapters:
        raise UsageError(f"This needs one chapter. Name it, as in --chapter {next(iter(chapters))}.")
    elif not settings.tests and course.has_manifest(settings.root / settings.mutants):
        mutants = PurePosixPath(settings.mutants)
        tests = (mutants.parent.parent / "tests" / mutants.name).as_posix()
        settings = replace(settings, tests=(tests,) if (settings.root / tests).is_dir() else ())
    return course.with_import_roots(settings), id


def parts(settings: Settings, ids: Sequence[str]) -> Iterator[tuple[str, Settings, list[str]]]:
    """Each chosen chapter in turn: the start of its ids, its settings, and those of `ids` that are in it."""
    chapters = choose(find_chapters(settings), settings.chapter)
    if len(chapters) < 2:
        yield "", focus(settings)[0], [focus(settings, id)[1] for id in ids if id not in chapters]
        return
    wanted = [id.partition("/") for id in ids]
    for name, chapter in choose(chapters, [name for name, _, _ in wanted]).items():
        inside = [rest for chapter_name, _, rest in wanted if name in choose(chapters, [chapter_name])]
        yield f"{name}/", course.with_import_roots(chapter), inside if all(inside) else []


def _matches(settings: Settings) -> list[str]:
    pieces = settings.mutants.split(PLACEHOLDER)
    first, *others = map(re.escape, pieces)
    pattern = re.compile(first + "(?P<name>[^/]+)" + "(?P=name)".join(others))
    folders = glob.glob("*".join(map(glob.escape, pieces)), root_dir=settings.root)
    found = (
        pattern.fullmatch(path.replace("\\", "/")) for path in folders if (settings.root / path).is_dir()
    )
    names = [match["name"] for match in found if match and match["name"] != "__pycache__"]
    if not names:
        raise UsageError(
            f"No folder in {settings.root} matches {settings.mutants}. Correct the mutants setting."
        )
    return _in_order(names)


def _in_order(names: Sequence[str]) -> list[str]:
    """L2 comes before L10."""
    return sorted(names, key=lambda name: re.sub("[0-9]+", lambda number: number[0].zfill(12), name))


def _fill(settings: Settings, name: str) -> Settings:
    def filled(paths: Sequence[str]) -> tuple[str, ...]:
        return tuple(path.replace(PLACEHOLDER, name) for path in paths)

    return replace(
        settings,
        source=filled(settings.source),
        tests=filled(settings.tests),
        pythonpath=filled(settings.pythonpath),
        pytest_args=filled(settings.pytest_args),
        mutants=settings.mutants.replace(PLACEHOLDER, name),
        chapter=(),
    )


def _course_chapters(settings: Settings) -> dict[str, Settings]:
    """A course needs no pattern: mutants/NAME/manifest.tsv goes with tests/NAME."""
    top = settings.root / settings.mutants
    if course.has_manifest(top) or not any(map(course.has_manifest, top.glob("*/"))):
        return {}
    names = _in_order([folder.name for folder in top.glob("[!.]*/") if any(folder.iterdir())])
    tests: dict[str, list[str]] = {}
    shared = []
    for entry in settings.tests or [(PurePosixPath(settings.mutants).parent / "tests").as_posix()]:
        parts = PurePosixPath(entry.partition("::")[0]).parts
        if owner := next((part for part in reversed(parts) if part in names), None):
            tests.setdefault(owner, []).append(entry)
        elif any((settings.root / entry / name).is_dir() for name in names):
            for name in names:
                tests.setdefault(name, []).append(f"{entry}/{name}")
        else:
            shared.append(entry)
    return {
        name: replace(
            settings, mutants=f"{settings.mutants}/{name}", tests=(*tests[name], *shared), chapter=()
        )
        for name in names
        if name in tests
    }
