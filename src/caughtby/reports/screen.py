"""Lines of text for a terminal or a log."""

import os
import shutil
import sys
import textwrap
from typing import NamedTuple

from caughtby.reports.words import printable

BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "31", "32", "33"


class Screen(NamedTuple):
    width: int = 80
    colour: bool = False

    @classmethod
    def of_stdout(cls) -> Screen:
        if not sys.stdout.isatty():
            return cls()
        plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        return cls(max(shutil.get_terminal_size().columns, 60), not plain)

    def paint(self, text: str, style: str = "") -> str:
        text = printable(text)
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style else text

    def wrap(self, text: str, first: str = "", rest: str = "  ", style: str = "") -> list[str]:
        """Names are never split, so that they can be copied. Lines after the first are shown as they are."""
        head, *tail = text.split("\n")
        wrapper = textwrap.TextWrapper(
            self.width, first, rest, break_long_words=False, break_on_hyphens=False
        )
        return [self.paint(line, style) for line in (*wrapper.wrap(head), *(rest + line for line in tail))]
