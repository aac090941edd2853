"""`caughtby init`"""

import argparse
import shlex
from pathlib import Path

from caughtby.cli.options import add_settings
from caughtby.commands import init as initialize
from caughtby.model.errors import Exit, UsageError
from caughtby.project import layout
from caughtby.project.settings import mutmut_settings

_SETTINGS = ("source", "tests", "pythonpath", "mutants", "require_kinds")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, help="default: the project you are in")
    parser.add_argument("--example", choices=["t5"], type=str.lower, help="copy a worked chapter into DIR")
    add_settings(parser, *_SETTINGS)
    parser.epilog = None


def run(args: argparse.Namespace) -> Exit:
    given = {name: getattr(args, name) for name in _SETTINGS if getattr(args, name)}
    if args.example and given:
        raise UsageError("An example brings its own settings. Give --example no other option.")
    if args.example:
        _copy_example(args.example, args.folder or Path())
    else:
        _set_up(args.folder.resolve() if args.folder else layout.find_root(Path.cwd()), given)
    return Exit.OK


def _go_to(folder: Path) -> str:
    here, there = Path.cwd(), folder.resolve()
    shown = there.relative_to(here) if there.is_relative_to(here) else there
    return "" if here == there else f"  cd {shlex.quote(str(shown))}\n"


def _copy_example(name: str, folder: Path) -> None:
    initialize.copy_example(name, folder)
    print(f"Copied the {name} example to {folder.resolve()}.")
    install = ""
    if missing := initialize.missing_extra(name):
        print(f"Its tests need {', '.join(missing)}, which the `{name}` extra brings.")
        install = f"  pip install 'caughtby[{name}]'\n"
    print(f"\nNext:\n{install}{_go_to(folder)}  caughtby check")


def _set_up(root: Path, given: dict[str, str | list[str]]) -> None:
    file = root / "pyproject.toml"
    if not initialize.has_settings(root):
        converted = mutmut_settings(root)
        values = initialize.choose_settings(root, given, Path.cwd(), converted.values if converted else {})
        initialize.write_settings(root, values)
        print(f"Added [tool.caughtby] to {file}:")
        for name, value in values.items():
            print(f"  {name}: {value if isinstance(value, str) else ', '.join(value)}")
        if converted:
            print(converted)
    elif given:
        raise UsageError(
            f"{file} has settings already. Edit them, or run `caughtby init DIR` for a separate project."
        )
    else:
        print(f"{file} has settings already; it is unchanged.")
    print(
        f"\nNext:\n{_go_to(root)}"
        "  caughtby score       see which automatic mutants your tests miss\n"
        "  caughtby add NAME    after making a mistake in the source, keep it as a named mutant\n"
        "  caughtby check       prove that the tests catch every named mutant"
    )
