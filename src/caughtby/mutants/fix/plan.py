"""Which hunks of a fix are judged, and what is undone along with each.

A hunk that only defines what others use is a *support*: an import, a helper, an attribute or a parameter. It
belongs with each hunk that needs it, and is undone once they all are. Any other hunk is a *lead*.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from caughtby.model.mutant import Edit, SourceFile
from caughtby.mutants.fix.code import Function, tree_of
from caughtby.mutants.fix.hunks import FixHunk, Span, Splice, hunks_in, spliced
from caughtby.mutants.fix.needs import Needs, heading_of
from caughtby.mutants.fix.renames import following_renames
from caughtby.mutants.fix.sections import Section, sections_of
from caughtby.mutants.fix.stand_ins import stand_ins
from caughtby.mutants.fix.versions import ChangedFile
from caughtby.mutants.named.edits import edit_between

Undoing = dict[FixHunk, list[Splice]]


class Group(NamedTuple):
    """Hunks that are judged as one."""

    leads: list[FixHunk]
    others: list[FixHunk]  # their supports, and whatever else has to be undone with them
    undoing: Undoing


class Plan:
    """`used_outside` are the words of the code that stays as it is, such as the tests."""

    def __init__(self, files: Sequence[ChangedFile], used_outside: Container[str]) -> None:
        self._used_outside = used_outside
        # Old code may import a renamed file by its old name.
        left_behind = [ChangedFile(file.old.file, None) for file in files if file.is_renamed]
        sections = {file: sections_of(file) for file in (*files, *left_behind)}
        self.hunks = [hunk for file in sections for part in sections[file] for hunk in hunks_in(file, part)]
        self._order = {hunk: at for at, hunk in enumerate(self.hunks)}
        self.needs = Needs(sections, self.hunks)
        self._neighbours = defaultdict[Section, list[FixHunk]](list)
        self._suppliers = defaultdict[FixHunk, set[FixHunk]](set)
        for hunk in self.hunks:
            self._neighbours[hunk.section].append(hunk)
            for user in self.needs.users[hunk]:
                self._suppliers[user].add(hunk)
        self.stand_ins = cache(self._stand_ins)
        self._both_imports = cache(self._with_both_imports)

        self._following = following_renames(files, self.hunks)
        self._following.update(hunk for hunk in self.hunks if hunk.file in left_behind)
        self.definitions = self._following | set(filter(self._only_defines, self.hunks))
        self.leads = self._choose_leads()
        self._supports = self.definitions.difference(self.leads)

    def groups(self) -> list[Group]:
        """Leads that cannot be undone without each other share one."""
        found: dict[frozenset[FixHunk], tuple[list[FixHunk], Undoing]] = {}
        for lead in self.leads:
            undoing = self.undo([lead])
            found.setdefault(frozenset(undoing), ([], undoing))[0].append(lead)
        return [
            Group(leads, self._sorted({*undoing, *self._needed_by(leads)}.difference(leads)), undoing)
            for leads, undoing in found.values()
        ]

    def undo(self, leads: Iterable[FixHunk], *, tidy: bool = True) -> Undoing:
        """With `tidy`, supports that nothing needs any more go too."""
        needs, undone, widened = self.needs, set[FixHunk](), set[FixHunk]()
        pending = list(leads)
        while pending or (pending := list(self._needed_to_compile(undone))):
            if (hunk := pending.pop()) in undone:
                continue
            undone.add(hunk)
            pending += needs.users[hunk] | needs.ties[hunk]
            for needed in needs.restores[hunk]:
                if self._both_imports(needed) and not (tidy and self._is_spare(needed, undone)):
                    widened.add(needed)
                else:
                    pending.append(needed)
            if tidy:
                pending += [support for support in self._suppliers[hunk] if self._is_spare(support, undone)]
        return {
            hunk: self._splices(hunk) if hunk in undone else self._both_imports(hunk)
            for hunk in self._sorted(undone | widened)
        }

    def _sorted(self, hunks: Iterable[FixHunk]) -> list[FixHunk]:
        return sorted(hunks, key=self._order.__getitem__)

    def _only_defines(self, hunk: FixHunk) -> bool:
        names = self.needs.names_of(hunk)
        if not names or self.needs.ties[hunk]:
            return False
        return hunk.file.is_added_or_deleted or not hunk.changes_code(but_for=names)

    def _choose_leads(self) -> list[FixHunk]:
        """A definition that no lead needs has to answer for itself."""
        leads = [hunk for hunk in self.hunks if hunk not in self.definitions]
        covered = self._following | self._needed_by(leads)
        needed = {other for hunk in self.hunks for other in self._suppliers[hunk] | self.needs.restores[hunk]}
        for hunk in sorted(self._sorted(self.definitions), key=needed.__contains__):
            if hunk not in covered:
                leads.append(hunk)
                covered |= self._needed_by([hunk])
        return self._sorted(leads)

    def _needed_by(self, hunks: Iterable[FixHunk]) -> set[FixHunk]:
        """The definitions, at any remove."""
        found, pending = set[FixHunk](), list(hunks)
        while pending:
            hunk = pending.pop()
            more = ((self._suppliers[hunk] | self.needs.restores[hunk]) & self.definitions) - found
            found |= more
            pending += more
        return found

    def _is_spare(self, hunk: FixHunk, undone: set[FixHunk]) -> bool:
        """Whether it is a support that only spare ones still use. Helpers may use each other."""
        seen, pending = {hunk}, [hunk]
        while pending:
            if (hunk := pending.pop()) not in self._supports or hunk in self._following:
                return False
            users = self.needs.users[hunk]
            # A stand-in keeps its decorators, bases and defaults.
            if self.is_used_outside(hunk) or any(map(self.stand_ins, users)):
                return False
            pending += users - undone - seen
            seen |= users
        return True

    def is_used_outside(self, hunk: FixHunk) -> bool:
        """Whether the tests may use what it adds."""
        node, added = hunk.section.new_node, self.needs.added[hunk]
        names = {name.text for name in added if name.is_public}
        start = hunk.spans[0].start
        if isinstance(node, Function) and hunk.section.old_node and start < heading_of(node).stop:
            names |= {node.name, *hunk.section.classes[-1:]}  # a caller may pass the new parameter
        return any(name in self._used_outside for name in names)

    def _stand_ins(self, hunk: FixHunk) -> str:
        if hunk.section.classes or isinstance(hunk.section.new_node, ast.Import):
            return ""
        added = {name.text for name in self.needs.added[hunk] if name.owner == hunk.file.path}
        used = {name for name in added if name in self._used_outside}
        return stand_ins(hunk, used) if used else ""

    def _splices(self, hunk: FixHunk) -> list[Splice]:
        end, text = hunk.section.new.stop, self.stand_ins(hunk)
        return hunk.undone() + ([(Span(end, end, sys.maxsize, sys.maxsize), text)] if text else [])

    def _with_both_imports(self, hunk: FixHunk) -> list[Splice]:
        """Where one imported name replaced another, old code gets its own back, and new code keeps its."""
        if not (hunk in self._supports and isinstance(hunk.section.new_node, ast.Import | ast.ImportFrom)):
            return []
        both = [(span, old + hunk.file.new.text(span.new)) for span, old in hunk.undone()]
        return both if tree_of(hunk.section_with(both)) else []

    def _needed_to_compile(self, undone: set[FixHunk]) -> Iterator[FixHunk]:
        """Hunks that each compile undone may not do so together. Then their whole section goes back."""
        for section in {hunk.section for hunk in undone}:
            chosen = [hunk for hunk in self._neighbours[section] if hunk in undone]
            if 1 < len(chosen) < len(self._neighbours[section]):
                splices = [splice for hunk in chosen for splice in hunk.undone()]
                if not tree_of(chosen[0].section_with(splices)):
                    yield from (hunk for hunk in self._neighbours[section] if hunk not in undone)


def splices_by_file(undoing: Undoing) -> dict[ChangedFile, list[Splice]]:
    found = defaultdict[ChangedFile, list[Splice]](list)
    for hunk, splices in undoing.items():
        found[hunk.file] += splices
    return found


def edit_to(file: SourceFile, text: str) -> Edit:
    """A file that has no line break at its end gets none."""
    return edit_between(file, text if file.text[-1:] in ("", "\n") else text.removesuffix("\n"))


def edits_of(undoing: Undoing) -> tuple[Edit, ...]:
    return tuple(
        edit_to(file.new.file, spliced(file.new.lines, splices))
        for file, splices in splices_by_file(undoing).items()
    )
