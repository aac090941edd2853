"""Refusing, before a run, to write a report or a baseline over anything but an earlier one."""

import os
import re
from pathlib import Path

from caughtby.model.errors import UsageError
from caughtby.project.files import is_stream
from caughtby.project.layout import ROOT_FILES
from caughtby.project.settings import Settings

# By setting: what the file is called, and how the start of an earlier one looks.
_OUTPUTS = {
    "json": ("JSON report", r'\s*\{.*"framework"\s*:\s*\{\s*"name"\s*:\s*"caughtby"'),
    "html": ("HTML report", r"\s*<!doctype html>.*<title>\s*caughtby (check|score):"),
    "junit": ("JUnit report", r'\s*<\?xml .*<testsuite\s[^>]*name="caughtby (check|score)"'),
    "markdown": ("Markdown report", r"\s*# (Pitfalls|Mutation score|Regression tests)\s+(OK|FAILED): "),
    "baseline": ("baseline", r"(.*\n)?[ \t\"']*(survivors|version)[ \t\"']*="),
}
_START_BYTES = 65_536
_CODE_SUFFIXES = (".py", ".pyi", ".patch", ".diff")
_REPOSITORY_FOLDERS = {".git", ".hg", ".svn"}


def check_destinations(settings: Settings, *, update_baseline: bool = False) -> None:
    """Raise `UsageError` if a file that this run writes would take the place of some other file."""
    taken = {
        _real(settings.root / path): what
        for path, what in ((settings.baseline, "the baseline"), (settings.accepted, "the accepted list"))
        if path and not (update_baseline and what == "the baseline")
    }
    for name in _OUTPUTS:
        given = getattr(settings, name)
        path = settings.root / given
        if not given or is_stream(path) or (name == "baseline" and not update_baseline):
            continue
        target = _real(path)
        objection = f"is also {taken[target]}" if target in taken else _objection(name, path, settings.root)
        if objection:
            link = f", which leads to {target}," if target != path else ""
            raise UsageError(f"{given}{link} {objection}. Give --{name}, or its setting, another path.")
        taken[target] = f"the {_OUTPUTS[name][0]}"


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _objection(name: str, path: Path, root: Path) -> str:
    what, earlier = _OUTPUTS[name]
    target = _real(path)
    # These go by name, as an empty __init__.py or a new conftest.py changes what the tests do too.
    if target.suffix.lower() in _CODE_SUFFIXES:
        return f"is a name for code or a patch, not for the {what}"
    if target.name.lower() in ROOT_FILES:
        return f"is a name for settings, not for the {what}"
    if _REPOSITORY_FOLDERS.intersection(part.lower() for part in (*path.parts, *target.parts)):
        return "lies among the repository's own files"
    try:
        with target.open("rb") as file:
            start = file.read(_START_BYTES).decode("utf-8-sig", errors="replace")
    except FileNotFoundError, NotADirectoryError:
        return ""
    except OSError as error:
        return f"cannot take the {what}: {error.strerror}"
    if not start.strip() or re.match(earlier, start, re.DOTALL | re.IGNORECASE):
        return ""
    if re.fullmatch(r"[a-z]{1,12}\s*", start) and _is_outside(target, root):  # a script's placeholder
        return ""
    return f"holds something other than an earlier {what}, so it is left as it is"


def _is_outside(target: Path, root: Path) -> bool:
    homes = [root, *(folder for folder in root.parents if (folder / ".git").exists())]
    return not any(map(target.is_relative_to, homes))
