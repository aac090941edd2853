"""A past fix, undone in today's source."""

import os
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from caughtby.model.errors import UsageError
from caughtby.model.mutant import Edit, SourceFile
from caughtby.mutants.fix.code import code_lines, tokens
from caughtby.mutants.fix.hunks import Span, Splice, same_lines, spliced
from caughtby.mutants.fix.mentions import Mentions
from caughtby.mutants.fix.plan import Plan, Undoing, edit_to, splices_by_file
from caughtby.mutants.fix.sections import sections_of
from caughtby.mutants.fix.versions import (
    ChangedFile,
    Version,
    changed_by,
    changed_since,
    words_in,
    words_in_tests,
)
from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.anchor import Target
from caughtby.mutants.named.diff import parse_diff
from caughtby.mutants.named.edits import edit_between
from caughtby.mutants.named.reanchor import Reanchor
from caughtby.mutants.named.write import render_diff
from caughtby.project.files import read_source
from caughtby.project.git import Commit
from caughtby.project.settings import Settings

_BY_HAND = "Make that mistake in the source yourself, and run `caughtby add NAME` without --revert."


class Reverted(NamedTuple):
    edits: list[Edit]
    other_paths: list[str]  # the commit changed them too, but they are not Python source
    how: str  # what it took to place the edits, if more than following the lines


def revert(settings: Settings, commit: Commit) -> Reverted:
    files, other_paths = changed_by(settings, commit.parents[0], commit.id)
    later = {file.old.file.path: file for file in changed_since(settings, commit.id)[0]}
    plan = Plan(files, words_in_tests(settings) | _words_elsewhere(settings, files, list(later.values())))
    if not plan.leads:
        raise UsageError(
            f"--revert: {commit.id[:12]} changes no code in {', '.join(settings.source)}. "
            "Name the commit that made the fix, or correct --source."
        )
    # What the commit added beside the fix, and other code has come to use, is no part of the mistake.
    leads = [lead for lead in plan.leads if not (lead in plan.definitions and plan.is_used_outside(lead))]
    try:
        try:
            edits, how = _carry(settings, plan.undo(leads or plan.leads), later)
        except BrokenPatch:  # a helper that has been edited since can stay, unused
            edits, how = _carry(settings, plan.undo(leads or plan.leads, tidy=False), later)
    except BrokenPatch as error:
        raise UsageError(f"--revert: {commit.id[:12]} cannot be undone today: {error} {_BY_HAND}") from None
    return Reverted(edits, other_paths, how)


def _words_elsewhere(
    settings: Settings, files: Sequence[ChangedFile], later: Sequence[ChangedFile]
) -> set[str]:
    """Those of the lines that were written since, and of the source files that the commit left alone."""

    def statements(version: Version) -> set[str]:
        return {" ".join(tokens([line])) for line in version.lines}

    written = (statements(file.new) - statements(file.old) for file in later)
    others = set(settings.source_files()).difference(file.path for file in (*files, *later))
    texts = chain(*written, (read_source(settings.root, path).text for path in others))
    return {word for text in texts for word in words_in(text)}


def _carry(settings: Settings, undoing: Undoing, later: dict[str, ChangedFile]) -> tuple[list[Edit], str]:
    edits, reanchor = [], Reanchor()
    for file, splices in splices_by_file(undoing).items():
        since = later.get(file.path)
        if not file.new.exists:
            if os.path.lexists(settings.root / file.path):
                raise BrokenPatch(f"it deleted {file.path}, which is there again.")
            today, text = file.new.file, spliced([], splices)
        elif not since:  # it may have other line ends by now
            today, text = read_source(settings.root, file.path), spliced(file.new.lines, splices)
        elif not since.new.exists:
            raise BrokenPatch(f"{file.path} is gone.")
        else:
            today, text = since.new.file, _moved_along(since, splices, reanchor)
        if missing := _undefined(today, text) - _undefined(today, today.text) - _undefined_before(file):
            raise BrokenPatch(f"{today.path} would use {', '.join(sorted(missing))} without defining it.")
        edits.append(edit_to(today, text))
    return edits, reanchor.how


def _undefined(file: SourceFile, text: str) -> set[str]:
    return Mentions(Version(replace(file, text=text)), file.path).undefined()


def _undefined_before(file: ChangedFile) -> set[str]:
    """Such a name may be the very mistake."""
    return _undefined(file.old.file, file.old.file.text)


def _moved_along(since: ChangedFile, splices: Sequence[Splice], reanchor: Reanchor) -> str:
    """A splice goes where its lines have gone. If they have changed, it is placed as a patch would be."""
    places = dict(pair for section in sections_of(since) for pair in same_lines(since, section))
    spans = [(_span_today(since, span, places), span, text) for span, text in splices]
    today = spliced(since.new.lines, [(now, text) for now, _, text in spans if now])
    if not (lost := [(then, text) for now, then, text in spans if not now]):
        return today
    # The lines around a lost splice may hold some that have just been placed.
    before = spliced(since.old.lines, [(then, text) for now, then, text in spans if now])
    edit = edit_between(replace(since.old.file, text=before), spliced(since.old.lines, splices))
    [diff], _ = parse_diff(render_diff(edit, since.path).replace("\r\n", "\n"))
    try:
        return reanchor(Target(replace(since.new.file, text=today)), diff.hunks)
    except BrokenPatch:
        span, text = lost[0]
        code = code_lines(since.old.lines[span.start : span.end] or text.split("\n"))
        raise BrokenPatch(f"{since.path} has changed at `{''.join(code[:1])}`.") from None


def _span_today(since: ChangedFile, span: Span, places: dict[int, int]) -> Span | None:
    if span.new:
        start = places.get(span.start, -1)
        is_intact = all(places.get(at) == start + offset for offset, at in enumerate(span.new))
        return span._replace(start=start, end=start + len(span.new)) if is_intact else None
    # Lines that the fix took out go back between their neighbours, if those still are neighbours.
    above = places.get(span.start - 1) if span.start else -1
    below = places.get(span.start) if span.start < len(since.old.lines) else len(since.new.lines)
    return span._replace(start=below, end=below) if above is not None and below == above + 1 else None
