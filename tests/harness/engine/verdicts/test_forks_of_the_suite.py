"""A fork has the mutant's code in live functions, and skips tests. A real run has neither."""

import re
from textwrap import dedent

import pytest

from tests.harness.engine.verdicts.conftest import BALLAST
from tests.harness.engine.verdicts.hosts import functions, run_on


def test_subprocess_has_the_mutant_too(situation):
    situation.write(
        tests="""
        import subprocess, sys

        def test_low():
            assert calc.low() == 11

        def test_high():
            command = [sys.executable, "-Sc", "import calc; print(calc.high())"]
            assert calc.high() == int(subprocess.check_output(command))
        """
    ).agree()
    assert situation.routes[11] == "swap"


def test_edit_that_moves_the_lines_of_a_function_whose_source_is_read(situation):
    situation.write(
        """
        def low():
            return dict(
                first=low,
                second=low,
                third=low,
            )

        def high():
            pass
        """,
        """
        import inspect

        def test_source():
            assert calc.low() and inspect.getsource(calc.high).startswith("def high")
        """,
    )
    assert set(situation.statuses("score")) == {"Survived"}


@pytest.mark.versions
def test_default_that_was_read_on_import(situation):
    situation.write(
        "def low(value=11):\n    return value\n\ndef high(value=21):\n    return value\n",
        """
        import inspect

        DEFAULT = inspect.signature(calc.high).parameters["value"].default

        def test_low():
            assert calc.low() == 11

        def test_high():
            assert calc.high() == DEFAULT
        """,
    )
    assert situation.statuses("score", "--verbose") == ["Killed", "Survived"]
    assert re.search(r" 1 x second opinion \(import\)", situation.output)


def test_lambda_that_an_earlier_test_made(situation):
    situation.write(
        "def make():\n    return lambda: 11  # the same for all\n",
        """
        made = []

        def test_make():
            made.append(calc.make())

        def test_same():
            assert made[0]() == calc.make()()
        """,
    )
    assert set(situation.statuses("score")) == {"Survived"}


def test_catcher_that_needs_a_test_which_does_not_reach_the_mutant(situation):
    situation.write(
        tests="""
        kept = []

        def test_weak():
            assert calc.low() and calc.high()

        def test_keeps():
            kept.append(11)

        def test_low():
            assert [calc.low(), calc.high() > 0] == [*kept, True]
        """
    ).agree()
    assert situation.routes == {11: "swap", 21: "shared"}


def test_failure_that_a_skipped_test_prevents(situation):
    situation.write(
        tests="""
        kept = []

        def test_low():
            assert calc.low() == 11 and calc.high()

        def test_keeps():
            kept.append(1)

        def test_high():
            assert calc.high() == 21 or kept
        """
    ).agree()


def test_teardown_that_comes_early_as_the_tests_between_are_skipped(situation):
    situation.write(
        tests="""
        left = []

        @pytest.fixture(scope="module", autouse=True)
        def nothing_left():
            yield
            assert set(left) <= {21}

        def test_low():
            left.append(calc.high())
            assert calc.low() == 11

        def test_tidy():
            left.clear()
        """,
        files={"test_later.py": "import calc\n\ndef test_weak():\n    assert calc.high()\n"},
    ).agree()


@pytest.mark.parametrize(
    "output",
    [
        "subprocess.check_output([sys.executable, '-S', calc.__file__])",
        "runpy.run_path(calc.__file__)['high']()",
        "exec(inspect.getsource(calc.high), names := {}) or names['high']()",
    ],
    ids=["script", "run_path", "getsource"],
)
def test_result_that_an_earlier_test_got_from_the_text_of_the_source(situation, output):
    situation.write(
        "def high():\n    return 21\n\nif __name__ == '__main__':\n    print(high())\n",
        f"""
        import inspect, runpy, subprocess, sys

        kept = []

        def test_first():
            kept.append({output})

        def test_same():
            assert int(kept[0]) == calc.high()
        """,
    )
    assert situation.statuses("score")[0] == "Survived"


def test_mutants_of_a_script_that_cancel(situation):
    situation.write(
        "first = 10\nprint(14 - first)\n",
        "",
        {
            "test_script.py": """
            import subprocess, sys

            def test_script():
                assert subprocess.check_output([sys.executable, "-S", "calc.py"]).strip() == b"4"
            """
        },
    )
    assert set(situation.statuses("score")) == {"Killed"}
    assert "a command names it" in situation.output


def test_generator_that_was_made_on_import(situation):
    situation.write(
        "def numbers():\n    yield 21\n",
        "MADE = calc.numbers()\n\ndef test_same():\n    assert next(MADE) == next(calc.numbers())\n",
    )
    assert situation.statuses("score") == ["Survived"]


# Each keeps the fast routes, with one job for all trials.
HAZARDS = {
    "file_in_the_project": """
        def test_all():
            Path("folder/out").write_text(str(calc.low() + calc.middle() + calc.high()))
            assert (calc.low(), calc.middle()) == (11, 11)
    """,
    "folder_that_a_class_removes": """
        class TestFirst(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
                (cls.folder / "file").write_text("kept")

            def test_idle(self):
                pass

            def test_weak(self):
                assert (self.folder / "file").read_text() == "kept"
                assert calc.low() + calc.middle() + calc.high()

        def test_later():
            assert (calc.low(), calc.middle()) == (11, 11)
    """,
    "mock_that_outlives_a_test": """
        @pytest.fixture(scope="module", autouse=True)
        def mocked():
            with mock.patch("os.listdir", return_value=["a"]), mock.patch("os.lstat", side_effect=KeyError):
                yield

        def test_idle():
            pass

        def test_all():
            assert (calc.low(), calc.middle(), calc.high() > 0, os.listdir()) == (11, 11, True, ["a"])
    """,
    "import_inside_a_test": """
        def test_all():
            import calc

            assert (calc.low(), calc.middle(), calc.high() > 0, calc.top() > 0) == (11, 11, True, True)
    """,
}


@pytest.mark.parametrize("level", ["overlay", "copy"])
@pytest.mark.parametrize("hazard", HAZARDS)
def test_trials_go_on_despite(situation, hazard, level):
    run_on(situation, level)
    imports = "import os, pytest, tempfile, unittest\nfrom pathlib import Path\nfrom unittest import mock\n"
    tests = imports + "import calc\n" * (hazard != "import_inside_a_test") + dedent(HAZARDS[hazard])
    source = functions("low", "middle", "high", "top", "unused")
    situation.write(source, "", {"test_calc.py": tests, "folder/file": "", **BALLAST})
    routes = [mutant.route for mutant in situation.judge("score", "--verbose").values()]
    assert routes == ["swap", "swap", "shared", "shared", "shared"]
    assert re.search(r" 1 x trials", situation.output)


def test_thread_pool_that_forks_lack_is_waited_for_only_once(situation):
    situation.write(
        functions("low", "middle", "high"),
        """
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(1)

        def test_start():
            pool.submit(int).result()

        def test_all():
            assert [pool.submit(call).result() for call in (calc.low, calc.middle, calc.high)] == [11] * 3
        """,
    )
    assert situation.statuses("score", "--timeout=0.3", "--verbose") == ["Killed"] * 3
    assert situation.output.count("gets its own run: unmutated, test_calc.py::test_all hangs") == 2


def test_tests_in_which_a_mutant_changes_no_value_are_skipped(situation):
    words = [f"word{number}" for number in range(20)]
    situation.write(
        f"def is_known(word):\n    return word in {tuple(words)}\n",
        """
        import time

        @pytest.mark.parametrize("word", ["a", "b", "c", "word3"])
        def test_known(word):
            time.sleep(0.01)
            assert calc.is_known(word) == (word == "word3")

        def test_weak():
            calc.is_known("word5")
        """,
    )
    mutants = situation.judge("score", "--verbose").values()
    for mutant in mutants:
        is_caught = "'word3'" not in mutant.mutated or "not in" in mutant.mutated
        assert mutant.status == ("Killed" if is_caught else "Survived"), mutant
    assert situation.output.count("may change a value in 0 of 5 tests") == 36
    assert situation.output.count("may change a value in 1 of 5 tests") == 4


@pytest.mark.parametrize(("jobs", "is_more"), [((), True), (("--jobs=1",), False)])
def test_tests_that_sleep_get_more_jobs_than_there_are_cores(situation, jobs, is_more):
    names = [f"function{number}" for number in range(4)]
    tests = "".join(f"def test_{name}():\n    assert calc.{name}() == 11\n" for name in names)
    situation.write(functions(*names), f"{tests}\ndef test_sleep():\n    __import__('time').sleep(1)\n")
    done = situation.project.run("score", "--verbose", *jobs)
    assert done.returncode == 0
    assert ("as the tests leave the cores idle" in done.stderr) is is_more
