"""Works out what to put on the import path so that tests import the project's own source."""

import importlib.util
import sys
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from caughtby.project.layout import is_installed, source_files
from caughtby.project.settings import Settings

# Pytest imports these before any test, so a project of that name needs a new interpreter for each mutant.
_PYTEST_ITSELF = {
    "pytest",
    "_pytest",
    "py",
    "pluggy",
    "iniconfig",
    "packaging",
    "pygments",
    "typing_extensions",
}


@dataclass(frozen=True)
class ImportPlan:
    roots: tuple[str, ...]
    names: tuple[str, ...]
    package: tuple[str, ...]  # the source, and the other modules of the packages that it is part of

    @property
    def shadows_pytest(self) -> bool:
        return not _PYTEST_ITSELF.isdisjoint(self.names)


def plan_imports(settings: Settings, sources: list[str]) -> ImportPlan:
    root = settings.root
    inside = (Path(entry).resolve() for entry in sys.path)
    own = (entry for entry in inside if entry.is_relative_to(root) and not is_installed(str(entry)))
    on_path = [entry.relative_to(root).as_posix() for entry in own if entry.is_dir()]
    chosen = [*settings.pythonpath, *on_path]
    tops = {_top_level(PurePosixPath(source), root, chosen) for source in sources}
    found = [str(top.parent) for top in sorted(tops) if top.stem not in sys.stdlib_module_names]
    roots = tuple(dict.fromkeys([*chosen, *found, "."]))
    names = {top.stem for top in tops}
    packages = [str(top) for top in tops if (root / top / "__init__.py").exists()]
    return ImportPlan(
        roots,
        tuple(sorted(names)),
        tuple(sorted({*sources, *source_files(root, packages, settings.tests, ())})),
    )


def _top_level(source: PurePosixPath, root: Path, chosen: list[str]) -> PurePosixPath:
    """The top-level package or module that a file belongs to."""
    packages = [parent for parent in source.parents[:-1] if (root / parent / "__init__.py").exists()]
    outermost = packages[-1] if packages else source
    for child in (outermost, *outermost.parents[:-1]):
        if child.parent.name in ("src", "lib") or (child.parent.name and str(child.parent) in chosen):
            return child
    # With no sign of where imports start, bare folders are namespace packages, unless the name is installed.
    installed = outermost.stem not in sys.stdlib_module_names and _origin(outermost.stem)
    return outermost if packages and installed else PurePosixPath(source.parts[0])


def _origin(name: str) -> str | None:
    """Where a top-level name would be imported from. Nothing is imported."""
    try:
        spec = importlib.util.find_spec(name) if name.isidentifier() else None
    except ImportError, ValueError:
        return None
    return (spec.origin or next(iter(spec.submodule_search_locations or ()), None)) if spec else None
