"""Mutants that misbehave. None may touch another's verdict, or outlive the run."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")

# What the first mutant sets off, and its verdict.
MISCHIEF = {
    "loops_forever": ("while True: pass", "Timeout"),
    "loops_forever_in_c": ("sum(itertools.repeat(0))", "Timeout"),
    "waits_forever_deaf_to_signals": (
        "signal.signal(signal.SIGTERM, signal.SIG_IGN); threading.Event().wait()",
        "Timeout",
    ),
    "eats_memory": ("hoard = [b'x' * 2**20 for _ in range(400)]; threading.Event().wait()", "Killed"),
    "recurses": ("test_low()", "Killed"),
    "segfaults": ("import ctypes; ctypes.string_at(0)", "Killed"),
    "calls_os_exit": ("os._exit(3)", "Killed"),
    "calls_sys_exit": ("sys.exit(0)", "Killed"),
    "raises_keyboard_interrupt": ("raise KeyboardInterrupt", "Killed"),
    "reads_stdin": ("input()", "Killed"),
    "reads_the_real_stdin": ("os.read(0, 1)", "Survived"),
    "prints_megabytes": ("print('x' * 5_000_000)", "Survived"),
    "leaves_a_detached_child": (
        "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'], start_new_session=True)",
        "Survived",
    ),
    "dirties_global_state": ("calc.high = os.environ['DIRTY'] = 'x'; assert False", "Killed"),
    "deletes_and_writes_project_files": ("os.remove('data'); open('extra', 'w').close()", "Survived"),
}


def misbehaving(situation, action):
    """test_high comes first, so only what leaks from one mutant to the next can fail it."""
    return situation.write(
        "def low():\n    return 11\n\ndef high():\n    return 21\n\ndef others():\n    return 31, 41\n",
        f"""
        import itertools, os, signal, subprocess, sys, threading

        def test_high():
            assert calc.high() > 0 and calc.others()[0] == 31
            assert os.path.exists("data") and not os.path.exists("extra") and "DIRTY" not in os.environ

        def test_low():
            if calc.low() != 11:
                {action}
        """,
        {"data": "kept"},
    ).name(11, 21)


@pytest.mark.parametrize("mischief", MISCHIEF)
def test_mischief(situation, mischief):
    action, verdict = MISCHIEF[mischief]
    before = misbehaving(situation, action).snapshot()
    limits = ["--no-cache", "--memory", "100", "--timeout", "0.15" if verdict == "Timeout" else "2"]
    assert situation.statuses("score", *limits) == [verdict, "Survived", "Killed", "Survived"]
    for isolation in ("auto", "spawn"):
        first, second = situation.judge("check", *limits, "--isolation", isolation).values()
        assert (first.status, second.status) == (verdict, "Survived")
        assert first.killers == (set() if verdict == "Survived" else {"test_calc.py::test_low"})
    assert situation.snapshot() == before
    assert not situation.processes()


@pytest.mark.parametrize("isolation", ["auto", "spawn"])
def test_endless_flood_of_output(situation, isolation):
    misbehaving(situation, "while True: print('x' * 10_000)")
    first, second = situation.statuses(
        "check", "--timeout", "0.1", "--memory", "20", "--isolation", isolation
    )
    assert first in ("Killed", "Timeout")
    assert second == "Survived"
    assert len(situation.output) < 20_000


def test_tests_after_a_crash_are_still_in_the_matrix(situation):
    situation.write(
        tests="""
        import os

        def test_first():
            if calc.low() != 11:
                os._exit(1)

        def test_high():
            assert calc.high() > 0

        def test_low():
            assert calc.low() == 11
        """
    ).agree(caught={11: ["test_first", "test_low"]})


def test_hang_on_import(situation):
    source = "def low():\n    return 11\n\nwhile low() != 11: pass  # pragma: no mutate\n"
    situation.write(source, "def test_nothing():\n    pass")
    assert situation.statuses("score", "--timeout", "0.1") == ["Timeout"]
    assert not situation.processes()


@linux_only
def test_slow_survivor_on_a_busy_machine(situation):
    """The mutant needs 0.4 s of CPU, and gets a third of one core."""
    misbehaving(
        situation,
        "import time; end = time.process_time() + 0.4\n" + " " * 16 + "while time.process_time() < end: pass",
    )
    cores = os.sched_getaffinity(0)
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {min(cores)})
        for _ in range(2):
            rival = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(rival.kill)
        assert situation.statuses("check", "--timeout", "0.6") == ["Survived", "Survived"]


@pytest.mark.parametrize("command", ["check", "score"])
@pytest.mark.parametrize("isolation", ["auto", "spawn"])
@pytest.mark.parametrize("failing", ["runs % 2 == 0", "runs in (3, 4)"], ids=["alternate", "twice_in_a_row"])
def test_flaky_test(situation, command, isolation, failing):
    """It counts its runs in a file, so that it is flaky in the same way every time."""
    situation.write(
        tests=f"""
        import os

        def test_low():
            assert calc.low() == 11

        def test_flaky():
            with open(os.environ["OUTSIDE"] + "/runs", "ab") as file:
                runs = file.write(b".") and file.tell()
            assert calc.high() and not ({failing})
        """
    ).name(11, 21)
    low, high = situation.judge(command, "--isolation", isolation, f"--writable={situation.outside}").values()
    assert (low.killers, high.status) == ({"test_calc.py::test_low"}, "Survived")
    runs = (situation.outside / "runs").stat().st_size
    if runs >= 3:
        assert any("laky" in line and "test_flaky" in line for line in situation.output.splitlines())
