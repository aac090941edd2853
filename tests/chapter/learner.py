"""A learner who hands in the second solution again and again, with changes, to one engine."""

from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from caughtby.commands.learn.attempt import run_tests
from caughtby.commands.learn.diagnose import diagnose
from caughtby.commands.learn.exercise import exercise_files, read_work
from caughtby.commands.learn.record import BehaviourRecorder
from caughtby.engine.run import Engine
from caughtby.mutants.named.load import load_named
from caughtby.project.store import Store

SOLUTION = Path(__file__).parent / "second_solution"


@contextmanager
def learner(settings, only, changes):
    """A function from names of `changes` to the attempt, the mutants named, and the tests unexplained."""
    files, mutants = exercise_files(settings, only), load_named(settings)
    with Engine(settings, Store(settings.root, enabled=False), matrix=True) as engine:
        recorder = BehaviourRecorder(settings, engine)

        def hand_in(*names, folder=SOLUTION):
            work = read_work(settings, files, folder)
            for old, new in map(changes.get, names):
                assert sum(edit.text.count(old) for edit in work) == 1
                work = tuple(replace(edit, text=edit.text.replace(old, new)) for edit in work)
            attempt = run_tests(engine, work)
            diagnosis = diagnose(recorder, mutants, attempt)
            named = [*diagnosis.mutants, *(mutant for found in diagnosis.findings for mutant in found.alike)]
            return attempt, [mutant.id.partition("/")[2][:3] for mutant in named], diagnosis.unexplained

        yield hand_in
