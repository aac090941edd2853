"""New versions, tests that need much room, signals, and tests that must not cost the fast route."""

import os
import re
import signal
import sys
import time
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

from tests.harness.engine.verdicts.hosts import by_function, functions, mount_empty, run_on

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits, signals or fork")
FAST = [("Killed", "swap"), ("Survived", "shared")]
# An engine may treat a very quick suite in a simpler way.
SLOW_TEST = {"test_0_slow.py": "import time\n\ndef test_slow():\n    time.sleep(0.05)\n"}


def routes(situation, *args):
    return [(mutant.status, mutant.route) for mutant in situation.judge("score", *args).values()]


@pytest.mark.versions
@pytest.mark.parametrize("plugin", ["", "addopts = -p hypothesispytest"], ids=["no_plugin", "plugin"])
def test_property_test_that_asserts_nothing_catches_nothing(situation, plugin):
    tests = """
        from hypothesis import given, settings, strategies as st

        @settings(max_examples=10)
        @given(st.integers(), st.randoms())
        def test_nothing(n, rng):
            calc.low(), calc.high()
    """
    situation.write(tests=tests, files=SLOW_TEST, ini=plugin)
    assert situation.statuses("score") == ["Survived", "Survived"]
    situation.project.patch("claimed", "calc.py", "11", "12", "Caught-by: test_nothing")
    report, done = situation.project.report("check")
    assert (done.returncode, report["files"]["calc.py"]["mutants"][0]["status"]) == (1, "Survived")


@linux_only
@pytest.mark.versions
def test_annotations_that_only_a_type_checker_can_evaluate(situation):
    source = """
        from dataclasses import dataclass
        from typing import TYPE_CHECKING

        if TYPE_CHECKING:
            from decimal import Decimal

        last: Decimal

        @dataclass
        class Price:
            amount: Decimal

        def low(price: Decimal) -> Decimal:
            return 11

        def high() -> Decimal:
            return 21

        def never_run() -> Decimal:
            return 31
    """
    tests = """
        def test_low():
            assert calc.low(calc.Price(1)) == 11

        def test_high():
            assert calc.high() > 0
    """
    assert routes(situation.write(source, tests, SLOW_TEST)) == [*FAST, ("NoCoverage", "shared")]


@pytest.mark.versions
def test_gevent_patches_everything(situation):
    pytest.importorskip("gevent")
    tests = """
        import gevent, threading

        def test_low():
            assert gevent.spawn(calc.low).get() == 11

        def test_high():
            thread = threading.Thread(target=calc.high)
            thread.start()
            thread.join()
    """
    files = {"conftest.py": "from gevent import monkey\nmonkey.patch_all()\n", **SLOW_TEST}
    situation.write(tests=tests, files=files).name(11, 21)
    for command in ("score", "check"):
        assert situation.statuses(command) == ["Killed", "Survived"]


@linux_only
@pytest.mark.parametrize("isolation", ["auto", "spawn"])
def test_limits_follow_what_the_unmutated_tests_need(situation, isolation):
    tests = """
        import time

        def test_sparse_file(tmp_path):
            with open(tmp_path / "sparse", "wb") as file:
                file.truncate(5 << 30)
            assert calc.file_weak() > 0 and calc.file_strong() == 11

        def test_brief_peak():
            assert len(b"x" * (150 << 20))
            assert calc.memory_weak() > 0 and calc.memory_strong() == 11

        def test_greedy():
            if calc.greedy() != 11:
                held = b"x" * (600 << 20)
                time.sleep(2)
    """
    expected = {
        "file_weak": "Survived",
        "file_strong": "Killed",
        "memory_weak": "Survived",
        "memory_strong": "Killed",
        "greedy": "Killed",
    }
    situation.write(functions(*expected), tests)
    assert by_function(situation.judge("score", "--memory", "64", "--isolation", isolation)) == expected
    assert "flaky" not in situation.output.lower()


@linux_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_early_signal_gives_a_clean_stop(situation, tmp_path, name):
    (tmp_path / "temp").mkdir(exist_ok=True)
    situation.env["TMPDIR"] = str(tmp_path / "temp")
    situation.write(tests="import time\ndef test_slow(): time.sleep(60)")
    for delay in (0, 0.05, 0.15, 0.3, 0.45, 0.7):
        with situation.project.start(
            "score",
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
        ) as process:
            try:
                # By CPU time, so that Python itself has started even on a busy machine.
                situation.wait_until(lambda: sum(psutil.Process(process.pid).cpu_times()[:2]) >= 0.05)
                time.sleep(delay)
                os.killpg(process.pid, signal.Signals[name])
                _, errors = process.communicate(timeout=30)
            finally:
                process.kill()
        assert process.returncode in (130, -signal.SIGINT, -signal.Signals[name]), (delay, errors)
        assert "Traceback" not in errors, (delay, errors)
        assert not list((tmp_path / "temp").iterdir()), delay


@linux_only
def test_jobs_follow_the_cpu_quota_of_a_container(situation):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")

    def allow_one_core():
        groups = Path("/sys/fs/cgroup")
        mount_empty(groups)
        (groups / "cpu.max").write_text("100000 100000\n")

    tests = """
        import time

        @pytest.mark.parametrize("name", ["a", "b", "c", "d"])
        def test_busy(name):
            if getattr(calc, name)() != 11:
                start, until = time.monotonic(), time.process_time() + 0.25
                while time.process_time() < until:
                    pass
                raise ValueError(f"busy from {start} to {time.monotonic()}")
    """
    run_on(situation.write(functions(*"abcd"), tests), "copy", mounts=allow_one_core)
    report, _ = situation.project.report("score")
    reasons = [mutant["statusReason"] for mutant in report["files"]["calc.py"]["mutants"]]
    spans = sorted(
        tuple(map(float, re.search(r"from ([\d.]+) to ([\d.]+)", text).groups())) for text in reasons
    )
    assert len(spans) == 4 and all(end <= start for (_, end), (start, _) in pairwise(spans))


# In each, test_low catches 11 to 12, and nothing catches 21 to 22.
UNUSUAL_TESTS = {
    "import_hook_that_reads_the_importer_s_name": """
        import builtins, subprocess

        def test_imports(monkeypatch):
            real, importers = builtins.__import__, set()

            def tracking(name, globals=None, *args, **options):
                importers.add(globals["__name__"])
                return real(name, globals, *args, **options)

            with monkeypatch.context() as patch:
                patch.setattr(builtins, "__import__", tracking)
                calc.low(), calc.high()
            assert not importers

        def test_imports_in_a_new_process():
            hook = "lambda name, globals, *rest: (globals['__name__'], real(name, globals, *rest))[1]"
            code = f"import builtins; real = __import__; builtins.__import__ = {hook}; import calc"
            subprocess.run([sys.executable, "-c", code], check=True)
    """,
    "deleted_getframe": """
        def test_without_frames(monkeypatch):
            with monkeypatch.context() as patch:
                patch.delattr(sys, "_getframe")
                open(__file__).close()
                exec("calc.low(), calc.high()")
    """,
    "broken_standard_library": """
        def test_without_helpers(monkeypatch):
            names = "os.getpid os.write os.stat os.getcwd time.monotonic time.time json.dumps builtins.open"
            with monkeypatch.context() as patch:
                for name in names.split():
                    patch.setattr(name, None)
                calc.low(), calc.high()
    """,
    "ids_with_the_time_in_them": """
        from datetime import datetime

        @pytest.mark.parametrize("now", [datetime.now().isoformat(), str(datetime.now())])
        def test_now(now):
            assert calc.low() == 11 and calc.high() > 0
    """,
    "own_trace_function": """
        def test_traced():
            called, old = [], sys.gettrace()
            sys.settrace(lambda frame, *_: called.append(frame.f_code.co_name))
            try:
                calc.low(), calc.high()
            finally:
                sys.settrace(old)
            assert called == ["low", "high"]
    """,
    "every_test_leaves_state": """
        import logging

        calls = []

        @pytest.fixture(autouse=True)
        def leave(request):
            calls.append(request.node.name)
            logging.getLogger(request.node.name).setLevel(len(calls))
    """,
}
USUAL_TESTS = """
        def test_low():
            assert calc.low() == 11

        def test_high():
            assert calc.high() > 0
"""


@linux_only
@pytest.mark.parametrize("name", [pytest.param(name, marks=pytest.mark.versions) for name in UNUSUAL_TESTS])
def test_unusual_tests_keep_the_fast_route(situation, name):
    tests = f"        import sys\n{UNUSUAL_TESTS[name]}{USUAL_TESTS}"
    assert routes(situation.write(tests=tests, files=SLOW_TEST)) == FAST


@linux_only
@pytest.mark.versions
def test_code_objects_that_are_known_by_identity(situation):
    """As jinja2's `@internalcode` knows them. A function whose code is swapped must not seem to be caught."""
    source = """
        import sys

        INTERNAL = set()  # pragma: no mutate

        def internal(function):  # pragma: no mutate block
            INTERNAL.add(function.__code__)
            return function

        def called_from_inside():  # pragma: no mutate block
            return id(sys._getframe(1).f_code) in map(id, INTERNAL)

        def low():
            return 11

        def high():
            return 21

        @internal
        def hidden():
            return called_from_inside(), 31
    """
    tests = f"{USUAL_TESTS}\n        def test_hidden():\n            assert calc.hidden()[0]\n"
    *others, (hidden, _) = routes(situation.write(source, tests, SLOW_TEST))
    assert (others, hidden) == (FAST, "Survived")


@linux_only
def test_source_that_sets_variables_keeps_the_fast_route(situation):
    source = """
        import os

        def low():
            os.environ["APP_DEBUG"] = "1"  # pragma: no mutate
            return 11

        def high():
            os.environ.setdefault("APP_FROM_CLI", "true")  # pragma: no mutate
            return 21
    """
    assert routes(situation.write(source, files=SLOW_TEST)) == FAST


@linux_only
def test_tests_that_capture_output_share_no_file(situation):
    tests = """
        def test_low(capfd):
            assert calc.low() == 11

        def test_high(capfd):
            assert calc.high() > 0
    """
    assert routes(situation.write(tests=tests, files=SLOW_TEST)) == FAST
