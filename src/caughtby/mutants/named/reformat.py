"""Carrying a patch over a run of a formatter.

Each hunk is found by the characters that no formatter changes. Its old lines are put back there, which must
leave the syntax tree as it is: that proves the place. Its new lines in the same place then give the mutant.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import combinations, pairwise, product

from caughtby.model.mutant import SourceFile
from caughtby.mutants.named.anchor import without_comment
from caughtby.mutants.named.diff import Hunk, split_lines
from caughtby.mutants.named.edits import NOT_PYTHON, edit_between, parse

_NUMBER = r"(?<![\w.])(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][+-]?\d+)?"
_KEPT = re.compile(rf"""({_NUMBER})|\b[uU](?=['"])|([^\s()'",;\\])""")
_TOKEN = re.compile(
    rf"""#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|{_NUMBER}|\w+|[*/<>]{{2}}=?|->|[-+*/%&|^<>=!:@]=|\S"""
)

_Splice = tuple[int, int, str, str]  # start and end in today's text; the hunk's old and new lines


def apply_reformatted(file: SourceFile, hunks: Sequence[Hunk]) -> str | None:
    """The mutated text, or None unless every hunk has exactly one place."""
    source = _Source(file.text)
    found = [source.splice(hunk) for hunk in hunks] if source.tree else [None]
    splices = sorted(splice for splice in found if splice)
    if len(splices) < len(found) or any(first[1] > second[0] for first, second in pairwise(splices)):
        return None
    original = mutated = file.text
    for start, end, old, new in reversed(splices):
        original = original[:start] + old + original[end:]
        mutated = mutated[:start] + new + mutated[end:]
    return _in_todays_style(file, mutated) if _tree(original) == source.tree and _tree(mutated) else None


def _tree(text: str) -> str:
    """Empty if the text does not parse. Formatters change the spacing in docstrings, so it is left out."""
    with suppress(*NOT_PYTHON):
        tree = parse(text)
        for node in ast.walk(tree):
            match node:
                case ast.Constant():
                    node.kind = None
                case ast.Expr(value=ast.Constant(value=str(words)) as docstring):
                    docstring.value = " ".join(words.split())
        return ast.dump(tree)
    return ""


def _skeleton(text: str) -> tuple[str, list[tuple[int, int]]]:
    """The characters that survive formatting, and the span that each came from."""
    characters, spans = "", []
    offset = 0
    for line in split_lines(text):
        for match in _KEPT.finditer(without_comment(line)):
            kept = repr(float(match[1])) if match[1] else (match[2] or "").lower()
            characters += kept
            spans += [(offset + match.start(), offset + match.end())] * len(kept)
        offset += len(line)
    return characters, spans


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


class _Source:
    def __init__(self, text: str) -> None:
        self.text, self.tree = text, _tree(text)
        self._skeleton, self._spans = _skeleton(text)

    def splice(self, hunk: Hunk) -> _Splice | None:
        parts = ["" if sign == "+" else _skeleton(text)[0] for sign, text in hunk.lines]
        wanted = "".join(parts)
        found = self._skeleton.find(wanted)
        if not wanted or found < 0 or found != self._skeleton.rfind(wanted):
            return None
        starts = [found + len("".join(parts[:at])) for at in range(len(parts) + 1)]
        indents = dict.fromkeys(
            (_indent(text), _indent(self.text[self.text.rfind("\n", 0, self._spans[start][0]) + 1 :]))
            for (_, text), part, start in zip(hunk.lines, parts, starts, strict=False)
            if part
        )
        scales = list(dict.fromkeys((now[0], len(now) / len(then)) for then, now in indents if then and now))
        # Context may begin or end inside a string or a bracket, so narrower windows are tried too.
        for (first, last), scale in product(hunk.windows(), [None, *scales[:2]]):
            lines = [
                (
                    sign,
                    scale[0] * round(len(_indent(text)) * scale[1]) + text.lstrip(" \t") if scale else text,
                )
                for sign, text in hunk.lines[first:last]
            ]
            old, new = ("".join(text for sign, text in lines if sign != other) for other in "+-")
            cuts = product(self._cuts(starts[first], -1), self._cuts(starts[last], 1))
            for start, end in cuts if starts[first] < starts[last] else ():
                if _tree(self.text[:start] + old + self.text[end:]) == self.tree:
                    return start, end, old, new
        return None

    def _cuts(self, at: int, outwards: int) -> list[int]:
        """Where a line of the patch may begin or end, in the punctuation before this kept character."""
        start = self._spans[at - 1][1] if at else 0
        end = self._spans[at][0] if at < len(self._spans) else len(self.text)
        marks = [start + match.end() for match in re.finditer(r"""^|[\n(),'"]|\Z""", self.text[start:end])]
        ordered = list(dict.fromkeys(marks))[::outwards]
        return sorted(ordered, key=lambda cut: self.text[cut - 1 : cut] not in ("\n", ""))[:10]


def _in_todays_style(file: SourceFile, mutated: str) -> str:
    """Undo every difference that leaves the mutant's syntax tree alone."""
    edit, wanted = edit_between(file, mutated), _tree(mutated)
    pieces = list(_pair_up(file.text[edit.start : edit.end], edit.text))
    differing = {at for at, (today, patched) in enumerate(pieces) if today != patched}

    def text_with(patched: set[int]) -> str:
        middle = "".join(piece[at in patched] for at, piece in enumerate(pieces))
        return file.text[: edit.start] + middle + file.text[edit.end :]

    def undo(choice: set[int]) -> None:
        if choice <= differing and _tree(text_with(differing - choice)) == wanted:
            differing.difference_update(choice)

    undo({at for at in differing if _skeleton(pieces[at][0])[0] == _skeleton(pieces[at][1])[0]})
    for size in (1, 2, 1):  # brackets go in pairs, and the line breaks within them after that
        for choice in combinations(sorted(differing), size) if size == 1 or len(differing) < 30 else ():
            undo(set(choice))
    return text_with(differing)


def _pair_up(today: str, patched: str) -> Iterator[tuple[str, str]]:
    """Both texts, cut into matching pieces: tokens, the gaps between them, and the stretches that differ."""
    texts = today, patched
    tokens = [list(_TOKEN.finditer(text)) for text in texts]
    keys = [[_skeleton(token[0])[0] or token[0].replace("'", '"') for token in side] for side in tokens]
    done = [0, 0]

    def up_to(*ends: int) -> tuple[str, str]:
        piece = today[done[0] : ends[0]], patched[done[1] : ends[1]]
        done[:] = ends
        return piece

    for tag, a, b, c, d in SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_opcodes():
        left, right = tokens[0][a:b], tokens[1][c:d]
        stretches = (
            [([x], [y]) for x, y in zip(left, right, strict=True)] if tag == "equal" else [(left, right)]
        )
        for sides in stretches:
            yield up_to(*(side[0].start() if side else done[at] for at, side in enumerate(sides)))
            yield up_to(*(side[-1].end() if side else done[at] for at, side in enumerate(sides)))
    yield up_to(*map(len, texts))
