"""`caughtby learn`"""

import argparse
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from caughtby.cli.options import ENGINE, PROJECT, add_settings, settings_from
from caughtby.cli.progress import ProgressLine
from caughtby.cli.say import say
from caughtby.commands.chapters.declared import focus
from caughtby.commands.learn import exercise, wording
from caughtby.commands.learn.attempt import run_tests
from caughtby.commands.learn.diagnose import diagnose
from caughtby.commands.learn.grade import grade
from caughtby.commands.learn.record import BehaviourRecorder
from caughtby.commands.learn.relevance import require_tested
from caughtby.engine.run import Engine
from caughtby.model.errors import Exit
from caughtby.mutants.named.course import with_comment_kinds
from caughtby.mutants.named.load import load_named
from caughtby.project.settings import Settings
from caughtby.project.store import Store
from caughtby.reports.screen import GREEN, RED, Screen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(metavar="STEP", required=True)
    for name, step, job in (
        ("start", _start, "write the chapter's source to DIR, with stubs for you to fill in"),
        ("tests", _tests, "list the tests, their kinds and what they check"),
        ("check", _check, "run the tests on your code, and name the pitfall if they fail"),
        ("diff", _diff, "compare your code with the reference, once the tests pass"),
        ("grade", _grade, "see which of the chapter's mistakes your own tests catch"),
    ):
        command = steps.add_parser(name, help=job, description=job, allow_abbrev=False)
        command.set_defaults(step=step)
        if name in ("start", "check", "diff"):
            command.add_argument("folder", metavar="DIR", type=Path, help="the folder of your work")
        if name == "grade":
            command.add_argument("submitted", metavar="TESTS", nargs="+", type=Path, help="a file or folder")
            command.add_argument(
                "--threshold",
                metavar="N",
                type=_percentage,
                help="the percentage to catch (default: 100, or 0 if some mutants are required)",
            )
            command.add_argument(
                "--require", metavar="ID", action="append", default=[], help="must be caught; repeatable"
            )
        if name != "tests":
            command.add_argument(
                "--only",
                metavar="FILE",
                action="append",
                default=[],
                help="work on this file, and borrow the rest from the reference; repeatable",
            )
        if name in ("check", "grade"):
            command.add_argument(
                "--show",
                choices=wording.SHOW,
                type=str.lower,
                default="public",
                help="a pitfall's title, a manifest's public text in its place (default), or its number",
            )
        add_settings(command, "mutants", "chapter", *(PROJECT if name == "start" else ENGINE))


def _percentage(text: str) -> float:
    try:
        if 0 <= (value := float(text.strip().removesuffix("%"))) <= 100:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a percentage from 0 to 100, not {text!r}")


def run(args: argparse.Namespace) -> Exit:
    given = settings_from(args, inputs=("pythonpath", "mutants"))
    settings, _ = focus(replace(given, shard="", since="", audit="0"))
    if "folder" in args:
        settings = exercise.apart_from(settings, args.folder)
    return Exit(args.step(settings, args))


@contextmanager
def _engine(settings: Settings) -> Iterator[Engine]:
    with (
        ProgressLine() as progress,
        Store(settings.root, enabled=settings.cache) as store,
        Engine(settings, store, matrix=True, progress=progress) as engine,
    ):
        yield engine


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)


def _start(settings: Settings, args: argparse.Namespace) -> Exit:
    for path, new in exercise.start(
        settings, exercise.exercise_files(settings, args.only), args.folder
    ).items():
        say(f"Wrote {path}." if new else f"Kept {path}, which exists already.")
    command = ["caughtby", "learn", "check", str(args.folder)]
    for flag in ("only", "chapter", "mutants", *PROJECT):
        given = getattr(args, flag) or []
        command += [
            word for value in ([given] if isinstance(given, str) else given) for word in (f"--{flag}", value)
        ]
    say(f"Write the stubs' bodies, then run:\n{shlex.join(command)}")
    return Exit.OK


def _tests(settings: Settings, args: argparse.Namespace) -> Exit:
    with _engine(settings) as engine:
        marked = engine.run([]).tests
    cases = with_comment_kinds(settings, marked)
    # Any word in a `# KIND:` comment is a kind, which cannot be said of any marker.
    commented = {kind for case in cases for kind in case.kinds}.difference(*(case.kinds for case in marked))
    kinds = [*settings.require_kinds, *sorted(commented)]
    _print(wording.list_tests(Screen.of_stdout(), cases, kinds, load_named(settings)))
    return Exit.OK


def _check(settings: Settings, args: argparse.Namespace) -> Exit:
    screen = Screen.of_stdout()
    files = exercise.exercise_files(settings, args.only)
    work = exercise.read_work(settings, files, args.folder)
    with _engine(settings) as engine:
        attempt = run_tests(engine, work)
        if attempt.complete:
            require_tested(engine, settings, files, work, all_tests=not (args.tests or args.to_pytest))
        mutants = load_named(settings) if attempt.failed else []
        diagnosis = diagnose(BehaviourRecorder(settings, engine), mutants, attempt)
    _print(wording.list_failures(screen, attempt))
    _print(wording.tell_diagnosis(screen, diagnosis, wording.naming(settings, args.show)))
    print(("" if attempt.complete else "\n") + wording.verdict(screen, attempt))
    return Exit.OK if attempt.complete else Exit.GATE_FAILED


def _diff(settings: Settings, args: argparse.Namespace) -> Exit:
    screen = Screen.of_stdout()
    files = exercise.exercise_files(settings, args.only)
    work = exercise.read_work(settings, files, args.folder)
    with _engine(settings) as engine:
        attempt = run_tests(engine, work)
        if attempt.complete:
            require_tested(engine, settings, files, work, all_tests=not (args.tests or args.to_pytest))
    if not attempt.complete:
        print(wording.verdict(screen, attempt))
        say("The reference is shown once the tests pass. `caughtby learn check` tells what is left.")
        return Exit.GATE_FAILED
    lines = [
        screen.paint(line, {"-": RED, "+": GREEN}.get(line[:1], ""))
        for line in exercise.diff(work, args.folder)
    ]
    _print(lines or ["Your code is the same as the reference."])
    return Exit.OK


def _grade(settings: Settings, args: argparse.Namespace) -> Exit:
    paths = [file.path for file in exercise.exercise_files(settings, args.only)] if args.only else []
    with ProgressLine() as progress:
        result = grade(
            settings,
            args.submitted,
            paths=paths,
            require=args.require,
            threshold=args.threshold,
            progress=progress,
        )
    _print(wording.tell_grade(Screen.of_stdout(), result, wording.naming(settings, args.show)))
    return Exit.OK if result.passed else Exit.GATE_FAILED
