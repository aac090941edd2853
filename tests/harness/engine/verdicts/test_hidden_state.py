"""State that passes from test to test through nothing that the project holds."""

import pytest

LIBRARY = """
import os

MODE = os.environ.get("LIBRARY_MODE")
_kept = {}

def get(key):
    return _kept.get(key)

def put(key, value):
    _kept[key] = value
"""
WITH_A_CACHE = """
    import library

    def low():
        if not library.get("low"):  # pragma: no mutate
            library.put(*{"low": 11}.popitem())
        return library.get("low")  # pragma: no mutate

    def high():
        return 21
"""


@pytest.fixture
def with_library(situation):
    (situation.outside / "library.py").write_text(LIBRARY)
    situation.import_from(situation.outside)
    return situation


HANDS_ON = """
    import library

    def test_first():
        library.put("low", calc.low())

    def test_high():
        assert calc.high() > 0
"""
TAKES = """
    def test_low():
        assert library.get("low") == 11
"""


def test_test_that_needs_what_another_left_in_a_library(with_library):
    with_library.write(tests=HANDS_ON + TAKES).agree()


def test_such_a_test_voids_a_stored_survivor(with_library):
    assert with_library.write(tests=HANDS_ON).statuses("score") == ["Survived", "Survived"]
    assert with_library.write(tests=HANDS_ON + TAKES).statuses("score") == ["Killed", "Survived"]


@pytest.mark.parametrize("first_line", ["import calc", ""], ids=["imported_early", "imported_late"])
def test_memo_that_a_library_keeps(with_library, first_line):
    tests = f"""
        {first_line}

        def test_first():
            import calc
            assert calc.low() and calc.high()

        def test_low():
            import calc
            assert calc.low() == 11
    """
    with_library.write(WITH_A_CACHE, "", {"test_calc.py": tests})
    renamed = {('{"low"', f'{{"{key}"'): ["test_first", "test_low"] for key in ("XXlowXX", "LOW")}
    with_library.agree(caught={11: ["test_low"], **renamed})


def test_variable_that_the_source_sets_for_a_library(with_library):
    with_library.write(
        """
        import os
        MODE, OTHER = 11, 21
        os.environ["LIBRARY_MODE"] = str(MODE)  # pragma: no mutate
        import library
        """,
        "def test_low():\n    assert calc.library.MODE == '11'",
    ).agree()


def test_garbage_that_a_later_test_collects(situation):
    situation.write(
        tests="""
        import gc

        class Knot:
            def __del__(self):
                assert calc.low() == 11

        def test_first():
            gc.collect()
            knot = Knot()
            knot.end = knot

        def test_low():
            gc.collect()

        def test_high():
            assert calc.high() > 0
        """,
        ini="filterwarnings = error",
    ).name(11, 21)
    for command in ("check", "score"):
        assert situation.statuses(command, "--audit", "all") == ["Killed", "Survived"]
        assert "0 disagreements" in situation.output


def test_timer_that_goes_off_in_a_later_test(situation):
    situation.write(
        tests="""
        import threading

        def check():
            assert calc.low() == 11

        def test_first():
            threading.Timer(3600, check).start()

        def test_low():
            for timer in threading.enumerate()[1:]:
                timer.finished.is_set = bool
                timer.cancel()
                timer.join()

        def test_high():
            assert calc.high() > 0
        """,
        ini="filterwarnings = error",
    ).agree()
