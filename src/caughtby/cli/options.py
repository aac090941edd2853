"""Flags, made from the settings of the same name."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import msgspec

from caughtby.project.interpreter import hand_over
from caughtby.project.layout import guess_source
from caughtby.project.settings import Settings, load_settings

PROJECT = ("source", "tests", "exclude", "pythonpath")
ENGINE = (
    *PROJECT,
    "python",
    "jobs",
    "seed",
    "cache",
    "isolation",
    "timeout",
    "memory",
    "writable",
    "verbose",
)
REPORTS = ("json", "html", "junit", "markdown")


def add_settings(parser: argparse.ArgumentParser, *names: str) -> None:
    fields = {field.name: field for field in msgspec.structs.fields(Settings)}
    for name in names:
        field = fields[name]
        kind, about = get_args(field.type)
        flag, text = f"--{field.encode_name}", about.description
        if kind is bool:
            parser.add_argument(flag, help=text, action=argparse.BooleanOptionalAction)
        else:
            action = "append" if field.default == () else "store"
            parser.add_argument(flag, help=text, metavar=about.title, action=action)
    if "tests" in names:
        parser.epilog = "Arguments after -- go to pytest."


def settings_from(
    args: argparse.Namespace, *, need_source: bool = True, inputs: Sequence[str] = ("pythonpath",)
) -> Settings:
    """With no source given, choose one and say so. The paths given for `inputs` must exist."""
    given = vars(args)
    flags = {name: given[name] for name in Settings.__struct_fields__ if given.get(name) is not None}
    notes: list[str] = []
    settings = load_settings(flags, Path.cwd(), inputs, notes.append)
    if "python" in given and not given.get("list"):  # the command runs tests
        hand_over(settings.root, settings.python, args.argv)
    for note in notes:
        print(note, file=sys.stderr)
    source = settings.source
    if need_source and not source:
        source = guess_source(settings.root)
        print(f"No source is set; using {', '.join(source)} (change it with --source).", file=sys.stderr)
    return msgspec.structs.replace(
        settings, source=source, pytest_args=(*settings.pytest_args, *args.to_pytest)
    )
