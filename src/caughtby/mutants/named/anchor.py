"""Finding where a hunk belongs in today's source. Line numbers move, so only the text counts."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from caughtby.model.mutant import SourceFile
from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.diff import REMAKE, Hunk, split_lines

_CODE = re.compile(r"""(?:[^#"']++|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|["'])*+""")


class FitsNowhere(BrokenPatch):
    REMEDY = "Run `caughtby refresh`"
    LAST_REMEDY = REMAKE


def without_comment(line: str) -> str:
    code = _CODE.match(line) if "#" in line else None
    return (code[0] if code else line).rstrip()


class _Index:
    """The file's lines under one way of comparing them; those that `key` makes None do not count."""

    def __init__(self, lines: Sequence[str], key: Callable[[str], str | None]) -> None:
        self._key = key
        self._numbers, keys = self._keyed(lines)
        self._text = "\n" + "".join(keys)

    def _keyed(self, lines: Sequence[str]) -> tuple[list[int], list[str]]:
        kept = {at: f"{key}\n" for at, line in enumerate(lines) if (key := self._key(line)) is not None}
        return list(kept), list(kept.values())

    def places(self, old: Sequence[str]) -> list[dict[int, int]]:
        """Up to two fits, each from the index of a line in `old` to its index in the file."""
        numbers, keys = self._keyed(old)
        wanted, found = "\n" + "".join(keys), -1
        places: list[dict[int, int]] = []
        while keys and len(places) < 2 and (found := self._text.find(wanted, found + 1)) >= 0:
            first = self._text.count("\n", 0, found)
            places.append(dict(zip(numbers, self._numbers[first : first + len(keys)], strict=True)))
        return places


class Target:
    """A file that hunks are applied to. They were made without the `hidden` lines, which stay in the file."""

    def __init__(self, file: SourceFile, hidden: re.Pattern[str] | None = None) -> None:
        self.file = file
        self.lines = split_lines(file.text)
        self._hidden = hidden
        self._shown = [at for at, line in enumerate(self.lines) if not self._hides(line)]

    def _hides(self, line: str) -> bool:
        return bool(self._hidden and self._hidden.match(line))

    @cached_property
    def _exact(self) -> _Index:
        return _Index(self.lines, lambda line: None if self._hides(line) else line.removesuffix("\n"))

    @cached_property
    def _loose(self) -> _Index:
        strip = without_comment if self.file.path.endswith(".py") else str.rstrip
        return _Index(self.lines, lambda line: strip(line) or None)

    def apply(self, hunks: Sequence[Hunk], *, trust_numbers: bool = False) -> str:
        """`trust_numbers` is for a diff known to be of this very text: its line numbers then settle a tie."""
        removed: set[int] = set()
        added: dict[int, list[str]] = {}
        for hunk in hunks:
            place = self._place(hunk, trust_numbers)
            stated = self._shown[hunk.start] if hunk.start < len(self._shown) else len(self.lines)
            cursor, old_at = min(place.values(), default=stated), 0
            for sign, text in hunk.lines:
                if sign == "+":
                    added.setdefault(cursor, []).append(text)
                    continue
                if old_at in place:
                    cursor = place[old_at] + 1
                    if sign == "-" and place[old_at] in removed:
                        raise BrokenPatch(f"It changes {self.file.path}:{cursor} twice. {REMAKE}.")
                    if sign == "-":
                        removed.add(place[old_at])
                old_at += 1
        result: list[str] = []
        for at, line in enumerate([*self.lines, ""]):
            result += filter(None, [*added.get(at, ()), "" if at in removed else line])
        return "".join([*(line.removesuffix("\n") + "\n" for line in result[:-1]), *result[-1:]])

    def _place(self, hunk: Hunk, trust_numbers: bool) -> dict[int, int]:
        old = hunk.old
        stated = self._shown[hunk.start : hunk.start + len(old)]
        # A course's own tools go by the line number where the text fits twice, so its patches may too.
        if (trust_numbers or self._hidden or not self.lines) and [self.lines[at] for at in stated] == old:
            return dict(enumerate(stated))
        places = self._exact.places(old) or self._loose.places(old)
        if len(places) == 1:
            return self._with_comments(old, places[0])
        if places or not old:
            lines = " and at line ".join(str(min(place.values()) + 1) for place in places)
            where = (
                f"two places in {self.file.path}, at line {lines}" if old else f"all over {self.file.path}"
            )
            raise BrokenPatch(f"It fits {where}. {REMAKE}, which keeps enough context to tell them apart.")
        raise FitsNowhere(f"It does not apply to {self.file.path}. {FitsNowhere.REMEDY}.{self._nearest(old)}")

    def _with_comments(self, old: Sequence[str], place: dict[int, int]) -> dict[int, int]:
        """Also pair the comments and blank lines that are still there: inside a string they are data."""
        paired = dict(place)
        taken = set(place.values())
        for step, order in ((1, range(len(old))), (-1, reversed(range(len(old))))):
            for at in order:
                if at in paired or at - step not in paired:
                    continue
                line = paired[at - step] + step
                if 0 <= line < len(self.lines) and line not in taken and self.lines[line] == old[at]:
                    paired[at] = line
                    taken.add(line)
        return paired

    def _nearest(self, old: Sequence[str]) -> str:
        """Each line of the hunk votes for the places that hold it, or failing that the line most like it."""
        wanted = [code for line in old if (code := without_comment(line).strip()[:200])][:12]
        have = [
            (at, code) for at, line in enumerate(self.lines) if (code := without_comment(line).strip()[:200])
        ]
        if not wanted or not have:
            return ""
        votes: Counter[int] = Counter()
        for offset, code in enumerate(wanted):
            words = set(re.findall(r"\w+|\S", code))
            for at, (_, other) in enumerate(have):
                others = set(re.findall(r"\w+|\S", other))
                votes[at - offset] += 100 * len(words & others) ** 2 // len(words | others) ** 2
        start = max(0, votes.most_common(1)[0][0])
        near = have[start : start + len(wanted)]
        shown = []
        matcher = SequenceMatcher(None, wanted, [code for _, code in near], autojunk=False)
        for tag, a, b, c, d in matcher.get_opcodes():
            if tag != "equal":
                shown += [f"\n  patch has: {code}" for code in wanted[a:b]]
                shown += [f"\n  line {at + 1} has: {code}" for at, code in near[c:d]]
        differences = "".join(shown) or " the indentation or a later line differs."
        return f" The nearest place is {self.file.path}:{near[0][0] + 1}:{differences}"
