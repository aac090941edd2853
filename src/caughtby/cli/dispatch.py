"""From the arguments to the command that they name."""

import argparse
from importlib import import_module
lazy from importlib.metadata import version

_COMMANDS = {
    "check": "run the named mutants, print the kill matrix and prove every claim",
    "score": "run the automatic mutants, print the survivors and the score",
    "show": "print a mutant as a patch",
    "accept": "record that a mutant is equivalent, with the reason",
    "explain": "show who catches a mutant, or find an input that exposes it",
    "add": "turn an edit into a named mutant",
    "refresh": "rewrite patches against today's source",
    "merge": "join the results of shards, then gate and report",
    "init": "set a project up",
    "learn": "a learner's loop over a chapter",
}


def parse(argv: list[str]) -> argparse.Namespace:
    split = argv.index("--") if "--" in argv else len(argv)
    parser = argparse.ArgumentParser(
        prog="caughtby", description="Prove that your tests catch the mistakes they claim to catch."
    )
    if "--version" in argv[:1]:
        parser.add_argument("--version", action="version", version=f"caughtby {version('caughtby')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, job in _COMMANDS.items():
        command = commands.add_parser(name, help=job, description=job, allow_abbrev=False)
        if name in argv[:1]:
            module = import_module(f"caughtby.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv[:split] or ["--help"])
    args.argv, args.to_pytest = argv, argv[split + 1 :]
    return args
