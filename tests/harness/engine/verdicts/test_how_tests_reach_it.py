"""Ways to a mutant other than a plain call from a test function."""

import pytest

# In each of these, test_low is the one test that tells 11 from 12, and none tells 21 from 22.
WAYS = {
    "session_and_module_fixtures": """
        @pytest.fixture(scope="session")
        def low():
            return calc.low()

        @pytest.fixture(scope="module")
        def both(low):
            return low, calc.high()

        def test_first(both):
            assert all(both)

        def test_low(both):
            assert both[0] == 11
    """,
    "threads": """
        from concurrent.futures import ThreadPoolExecutor

        def test_low():
            with ThreadPoolExecutor() as pool:
                assert pool.submit(calc.low).result() == 11
                assert pool.submit(calc.high).result() > 0
    """,
    "forked_processes": """
        import multiprocessing

        def test_low():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                assert pool.apply(calc.low) == 11
                assert pool.apply(calc.high) > 0
    """,
    "spawned_processes": """
        import multiprocessing

        def test_low():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.apply(calc.low) == 11
                assert pool.apply(calc.high) > 0
    """,
    "unittest_classes": """
        import unittest

        class Calc(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.low = calc.low()

            def test_first(self):
                self.assertTrue(calc.high())

            def test_low(self):
                self.assertEqual(self.low, 11)
    """,
    "unittest_subtests": """
        import unittest

        class Calc(unittest.TestCase):
            def test_low(self):
                for function, allowed in (calc.low, [11]), (calc.high, [21, 22]):
                    with self.subTest(function.__name__):
                        self.assertIn(function(), allowed)
    """,
    "strict_xfail": """
        @pytest.mark.xfail(strict=True)
        def test_low():
            assert calc.low() == 12

        @pytest.mark.xfail
        def test_high():
            assert calc.high() == 22
    """,
    "skips_that_the_mutant_decides": """
        @pytest.mark.skipif(calc.low() == 11, reason="only for the mutant")
        def test_low():
            assert False

        def test_high():
            if calc.high() != 21:
                pytest.skip()
            assert calc.high() == 21
    """,
    "chdir_that_is_never_undone": """
        import os

        def test_high(tmp_path):
            os.chdir(tmp_path)
            assert calc.high() > 0

        def test_low():
            assert calc.low() == 11 and not os.listdir()
    """,
    "tests_that_depend_on_their_order": """
        seen = []

        def test_first():
            seen.append(calc.low())

        def test_second():
            seen.append(1)

        def test_high():
            assert len(seen) == 2 and calc.high() > 0

        def test_low():
            assert seen == [11, 1]
    """,
    "reloading_and_running_the_file": """
        import importlib, runpy

        def test_high():
            assert importlib.reload(calc).high() > 0

        def test_low():
            assert runpy.run_path(calc.__file__)["low"]() == 11
    """,
    "reading_the_source": """
        import inspect

        def test_high():
            assert calc.high() > 0

        def test_low():
            assert "11" in inspect.getsource(calc.low)
    """,
}

MEMOS = {
    "lru_cache": """
        import functools

        @functools.lru_cache
        def low():
            return 11

        @functools.cache
        def high():
            return 21
    """,
    "dictionary": """
        MEMO = {}  # pragma: no mutate

        def compute():
            return 11, 21

        def low():
            if not MEMO:  # pragma: no mutate
                MEMO[low], MEMO[high] = compute()  # pragma: no mutate
            return MEMO[low]

        def high():
            return MEMO[high]
    """,
    "cached_property": """
        from functools import cached_property, partial

        class Range:
            @cached_property
            def low(self):
                return 11

            @cached_property
            def high(self):
                return 21

        low, high = (partial(getattr, Range(), name) for name in ("low", "high"))  # pragma: no mutate
    """,
}


@pytest.mark.parametrize("way", WAYS)
def test_way(situation, way):
    situation.write(tests=WAYS[way]).agree()


@pytest.mark.parametrize("memo", MEMOS)
def test_memo_filled_by_an_earlier_test(situation, memo):
    situation.write(
        MEMOS[memo],
        """
        def test_first():
            assert calc.low() and calc.high()

        def test_low():
            assert calc.low() == 11
        """,
    ).agree()


def test_package_run_as_a_subprocess(situation):
    situation.write(
        tests="",
        path="src/pkg/__init__.py",
        files={
            "src/pkg/__main__.py": "import pkg\nprint(pkg.low(), pkg.high())  # pragma: no mutate\n",
            "tests/test_cli.py": """
                import subprocess, sys

                def test_low(tmp_path):
                    assert subprocess.check_output([sys.executable, "-m", "pkg"], cwd=tmp_path)[:2] == b"11"
            """,
        },
    ).agree()


def test_doctests(situation):
    situation.write(
        '''
        def low():
            """
            >>> low() - 10
            1
            """
            return 11

        def high():
            return 21

        def third():
            return 31
        ''',
        tests="",
        files={"guide.txt": ">>> import calc\n>>> calc.high() > 0, calc.third()\n(True, 31)\n"},
        ini="addopts = --doctest-modules --doctest-glob=*.txt",
    ).agree(caught={11: ["calc.low"], 31: ["guide.txt"], ("- 10", "- 9"): ["calc.low"]})


def test_async_tests(situation):
    situation.write(
        tests="""
        import asyncio

        async def test_low():
            await asyncio.sleep(0)
            assert calc.low() == 11

        async def test_high():
            assert await asyncio.to_thread(calc.high) > 0
        """,
        ini="addopts = -p asyncio\nasyncio_mode = auto",
    ).agree()


def test_ids_with_bars_spaces_and_other_alphabets(situation):
    situation.write(
        tests="""
        @pytest.mark.parametrize("label", ["a|b", "a b", "-k [x]", "é"])
        def test_größe(label):
            assert calc.low() == 11 and calc.high() > 0
        """
    ).agree(caught={11: [f"test_größe[{label}]" for label in ("a|b", "a b", "-k [x]", r"\xe9")]})


def test_module_that_the_first_test_imports(situation):
    situation.write(
        "LOW, HIGH = 11, 21\n",
        tests="",
        files={
            "test_late.py": """
                def test_first():
                    import calc

                def test_low():
                    import calc
                    assert calc.LOW == 11
            """
        },
    ).agree()


@pytest.mark.parametrize("scope", ["module", "session"])
def test_teardown_of_a_wide_fixture(situation, scope):
    """Pytest blames the last test, though it does not use the fixture."""
    situation.write(
        tests=f"""
        @pytest.fixture(scope="{scope}")
        def checked():
            yield
            assert calc.low() == 11 and calc.high() > 0

        def test_first(checked):
            pass

        def test_last():
            pass
        """
    ).agree(caught={11: ["test_ballast" if scope == "session" else "test_last"]})


def test_hook_that_fails_the_session(situation):
    hook = """
        import calc

        def pytest_sessionfinish(session):
            if calc.low() != 11:
                session.exitstatus = 1
    """
    situation.write(tests="def test_high():\n    assert calc.high() > 0", files={"conftest.py": hook})
    situation.agree(caught={11: []})


def test_thread_that_outlives_the_test_that_started_it(situation):
    situation.write(
        tests="""
        import threading

        go, results = threading.Event(), []
        worker = threading.Thread(target=lambda: go.wait() and results.append(calc.low()), daemon=True)

        def test_first():
            worker.start()

        def test_low():
            go.set()
            worker.join()
            assert results == [11] and calc.high() > 0
        """
    ).agree()


def test_file_that_a_wide_fixture_hands_from_test_to_test(situation):
    situation.write(
        tests="""
        @pytest.fixture(scope="module")
        def file(tmp_path_factory):
            return tmp_path_factory.mktemp("shared") / "kept"

        def test_first(file):
            file.write_text(str(calc.low()))

        def test_low(file):
            assert file.read_text() == "11" and calc.high() > 0
        """
    ).agree()


def test_file_that_the_mutant_leaves_open(situation):
    situation.write(
        tests="""
        def test_low():
            file = open(__file__)
            if calc.low() == 11:
                file.close()

        def test_high():
            assert calc.high() > 0
        """,
        ini="filterwarnings = error",
    ).agree()


def test_message_that_pytest_wrote_for_an_assertion(situation):
    situation.write(
        tests="""
        def test_low():
            with pytest.raises(AssertionError, match="11 == 0"):
                assert calc.low() == 0

        def test_high():
            assert calc.high() > 0
        """
    ).agree()
