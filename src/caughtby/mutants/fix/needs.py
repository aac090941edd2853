"""Which hunks need which: for a name that one defines, for a function's parameters, or as code has moved."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from caughtby.mutants.fix.calls import Signature, calls_in, signature_of
from caughtby.mutants.fix.code import Function, code_lines, first_line
from caughtby.mutants.fix.hunks import FixHunk
from caughtby.mutants.fix.mentions import ANY_OBJECT, MODULES, Mentions, Name, Role
from caughtby.mutants.fix.sections import Section
from caughtby.mutants.fix.versions import ChangedFile, Version, module_name, words_in

Side = Literal["old", "new"]
_SIDES: tuple[Side, Side] = ("old", "new")
_Where = dict[tuple[Side, Role], set[FixHunk | None]]  # None stands for code that did not change

_Definers = dict[Side, list[FixHunk]]


class Needs:
    """A hunk that only moves a name's definition, or edits it, neither adds nor removes that name."""

    def __init__(self, sections: Mapping[ChangedFile, Sequence[Section]], hunks: Sequence[FixHunk]) -> None:
        self.users = defaultdict[FixHunk, set[FixHunk]](set)  # their new code needs what it adds
        self.restores = defaultdict[FixHunk, set[FixHunk]](set)  # its old code needs what they remove
        self.ties = defaultdict[FixHunk, set[FixHunk]](set)  # code went from one to the other
        # Not the names that both versions use: there the name's absence was the bug, or it hides another.
        self.added = defaultdict[FixHunk, set[Name]](set)
        self.removed = defaultdict[FixHunk, set[Name]](set)
        self._hunks = hunks
        self._by_file = defaultdict[ChangedFile, list[FixHunk]](list)
        for hunk in hunks:
            self._by_file[hunk.file].append(hunk)
        self._reshaped: set[str] = set()  # functions whose parameters changed along with other code
        # By file and text, those variables that both versions use and only one defines in that scope.
        self._always_used = defaultdict[tuple[ChangedFile, str], _Definers](lambda: {"old": [], "new": []})
        for name, where in self._mentions(sections).items():
            self._link_name(name, where)
        self._settle_always_used()
        self._link_calls()
        self._tie_moved_code()

    def names_of(self, hunk: FixHunk) -> set[str]:
        return {name.text for name in self.added[hunk] | self.removed[hunk]}

    def shared_names(self) -> set[str]:
        """Those by which hunks fit together. An error that names one says that they no longer do."""
        found = defaultdict[str, set[FixHunk]](set)
        for hunk in self._hunks:
            for word in words_in("".join(hunk.old_lines + hunk.new_lines)):
                found[word].add(hunk)
        shared = {name for hunk in self._hunks for name in self.names_of(hunk) if found[name] - {hunk}}
        renamed = (hunk for hunk in self._hunks if self.added[hunk] and self.removed[hunk])
        return shared.union(self._reshaped, *map(self.names_of, renamed))

    def _mentions(self, sections: Mapping[ChangedFile, Sequence[Section]]) -> dict[Name, _Where]:
        found: dict[Name, _Where] = defaultdict(lambda: defaultdict(set))
        for file, hunks in self._by_file.items():
            renamed: dict[ast.AST, str] = {
                section.old_node: section.new_node.name
                for section in sections[file]
                if section.old_node and isinstance(section.new_node, Function | ast.ClassDef)
            }
            for side in _SIDES:
                owners = {at: hunk for hunk in hunks for span in hunk.spans for at in getattr(span, side)}
                for name, role, line in Mentions(_version(file, side), file.path, renamed):
                    found[name][side, role].add(owners.get(line))
                if file.is_added_or_deleted and _version(file, side).exists:
                    found[Name(MODULES, module_name(file.path))][side, "defines"].update(hunks)
        return found

    def _link_name(self, name: Name, where: _Where) -> None:
        old, new = (where[side, "defines"] | where[side, "sets"] for side in _SIDES)
        if None in old | new or old & new:
            return
        if old and new:
            if name.owner not in (ANY_OBJECT, MODULES):
                self._tie([hunk for hunk in where["old", "defines"] | where["new", "defines"] if hunk])
            return
        side, other = _SIDES if old else _SIDES[::-1]
        users = where[side, "uses"] | where[side, "sets"]
        if None in users or (where[other, "uses"] and name.owner != MODULES):
            for definer in filter(None, where[side, "defines"]) if not name.is_public else ():
                self._always_used[definer.file, name.text][side].append(definer)
            return
        for definer in filter(None, where[side, "defines"]):
            (self.removed if old else self.added)[definer].add(name)
            self._link(side, definer, filter(None, users))

    def _settle_always_used(self) -> None:
        for (_, text), definers in self._always_used.items():
            if all(definers.values()):  # it has moved to another scope
                self._tie(definers["old"] + definers["new"])
            for hunk in definers["old"] + definers["new"]:  # other files know it under another owner
                for names in (self.added[hunk], self.removed[hunk]):
                    names -= {name for name in names if name.text == text}

    def _link(self, side: Side, definer: FixHunk, users: Iterable[FixHunk]) -> None:
        for user in users:
            if user is not definer and side == "new":
                self.users[definer].add(user)
            elif user is not definer:
                self.restores[user].add(definer)

    def _link_calls(self) -> None:
        changed = defaultdict[str, list[tuple[FixHunk, dict[Side, Signature]]]](list)
        restored = set[FixHunk]().union(*self.restores.values())
        for hunk, signatures in self._changed_signatures():
            changed[signatures["new"].name].append((hunk, signatures))
            if self.users[hunk] or hunk in restored:
                self._reshaped.add(hunk.section.scope.rpartition(".")[2])
        for file, hunks in self._by_file.items() if changed else ():
            for side, other in (_SIDES, _SIDES[::-1]):
                for call in calls_in(_version(file, side).tree):
                    for definer, signatures in changed.get(call.name, ()):
                        if signatures[side].accepts(call) and not signatures[other].accepts(call):
                            callers = [hunk for hunk in hunks if _touches(hunk, side, call.lines)]
                            self._link(side, definer, callers)
                            if callers:
                                self._reshaped.add(definer.section.scope.rpartition(".")[2])

    def _changed_signatures(self) -> Iterator[tuple[FixHunk, dict[Side, Signature]]]:
        for hunk in self._hunks:
            section, old, new = hunk.section, hunk.section.old_node, hunk.section.new_node
            if isinstance(old, Function) and isinstance(new, Function):
                before, after = signature_of(old, section), signature_of(new, section)
                if before[1:] != after[1:] and _touches(hunk, "new", heading_of(new)):
                    yield hunk, {"old": before, "new": after}

    def _tie_moved_code(self) -> None:
        """A hunk that only takes lines out, or only puts them in, to the one that does the opposite."""
        code = {hunk: (code_lines(hunk.old_lines), code_lines(hunk.new_lines)) for hunk in self._hunks}
        holders = defaultdict[tuple[object, ...], set[FixHunk]](set)
        for hunk, sides in code.items():
            for side, lines in enumerate(sides):
                for line in lines:
                    holders[hunk.file, hunk.section.scope, side, line].add(hunk)
        for hunk, (old, new) in code.items():
            if bool(old) != bool(new):
                opposite = [holders[hunk.file, hunk.section.scope, bool(old), line] for line in old or new]
                if len(others := set.intersection(*opposite)) == 1:
                    self._tie([hunk, *others])

    def _tie(self, hunks: Sequence[FixHunk]) -> None:
        for hunk in hunks:
            self.ties[hunk].update(hunks)


def heading_of(function: Function) -> range:
    return range(function.lineno - 1, max(first_line(function.body[0]), function.lineno))


def _version(file: ChangedFile, side: Side) -> Version:
    return file.old if side == "old" else file.new


def _touches(hunk: FixHunk, side: Side, lines: range) -> bool:
    """Also by taking out lines from among these."""
    spans = (span.old if side == "old" else span.new for span in hunk.spans)
    return any(span.start < lines.stop and lines.start < span.stop for span in spans)
