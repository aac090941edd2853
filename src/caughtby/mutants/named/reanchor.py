"""What `caughtby refresh` tries on a patch that no longer applies."""

from collections.abc import Sequence

from caughtby.mutants.named.anchor import FitsNowhere, Target, without_comment
from caughtby.mutants.named.diff import Hunk
from caughtby.mutants.named.reformat import apply_reformatted


class Reanchor:
    """Applies hunks as `Target.apply` does, then across a formatter's changes, then with less context."""

    def __init__(self) -> None:
        self.how = ""  # what it took, if more than the first

    def __call__(self, target: Target, hunks: Sequence[Hunk]) -> str:
        try:
            return target.apply(hunks)
        except FitsNowhere as error:
            if (text := _reformatted(target, hunks)) is not None:
                self.how = self.how or "in the new formatting"
                return text
            narrowed = [_narrow(target, hunk) for hunk in hunks]
            if (text := _apply(target, narrowed)) is None:
                raise FitsNowhere(str(error).replace(FitsNowhere.REMEDY, FitsNowhere.LAST_REMEDY)) from None
            self.how = "though the code around it changed: read it over"
            return text


def _reformatted(target: Target, hunks: Sequence[Hunk]) -> str | None:
    return apply_reformatted(target.file, hunks) if target.file.path.endswith(".py") else None


def _apply(target: Target, hunks: Sequence[Hunk]) -> str | None:
    try:
        return target.apply(hunks)
    except FitsNowhere:
        return _reformatted(target, hunks)


def _narrow(target: Target, hunk: Hunk) -> Hunk:
    """The widest part that still fits. A changed line alone is not enough: it could be a twin elsewhere."""
    for first, last in hunk.windows():
        part = Hunk(hunk.start + first, hunk.lines[first:last])
        signs = "".join(sign for sign, text in part.lines if without_comment(text) or sign != " ")
        sides = signs.startswith(" ") + signs.endswith(" ")
        if sides >= (1 if "-" in signs else 2) and _apply(target, [part]) is not None:
            return part
    return hunk
