"""A sentence on standard output, wrapped and with control characters spelled out."""

from caughtby.reports.screen import Screen


def say(text: str, style: str = "") -> None:
    print("\n".join(Screen.of_stdout().wrap(text, style=style)), flush=True)
