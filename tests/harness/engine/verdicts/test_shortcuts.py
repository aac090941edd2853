"""Situations in which running fewer tests, or sharing a process between mutants, could change a verdict."""

import pytest

# A first test leaves `calc.low()` somewhere; a second one, which never runs the source, looks at it.
HIDING_PLACES = {
    "environment": ("os.environ['KEPT'] = str(value)", "os.environ['KEPT'] == '11'"),
    "file": ("Path('kept').write_text(str(value))", "Path('kept').read_text() == '11'"),
    "folder_name": ("os.mkdir(f'kept{value}')", "os.path.isdir('kept11')"),
    "function_attribute": ("calc.high.kept = value", "calc.high.kept == 11"),
    "pytest_config": ("request.config.kept = value", "request.config.kept == 11"),
    "builtins": ("builtins.kept = value", "kept == 11"),
    "sys": ("sys.kept = value", "sys.kept == 11"),
    "logger": ("logging.getLogger('app').setLevel(value)", "logging.getLogger('app').level == 11"),
    "library_setting_in_c": ("csv.field_size_limit(value)", "csv.field_size_limit() == 11"),
    "database": (
        "DB.execute('insert into kept values (?)', [value])",
        "(11,) in DB.execute('select * from kept')",
    ),
    "seed_of_random": ("random.seed(value)", "random.random() == random.Random(11).random()"),
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_state_left_for_a_later_test(situation, place):
    leave, find = HIDING_PLACES[place]
    situation.write(
        "def low():\n    return 11\n\ndef high():\n    pass\n",
        f"""
        import builtins, csv, logging, os, random, sqlite3, sys
        from pathlib import Path

        DB = sqlite3.connect(":memory:")
        DB.execute("create table kept (value)")

        def test_first(request):
            value = calc.low()
            {leave}

        def test_low(request):
            assert {find}
        """,
    ).agree(missed=())


def test_mutant_that_draws_more_from_a_seeded_generator(situation):
    situation.write(
        tests="""
        import random

        random.seed(5)

        def test_first():
            random.randbytes(4 * calc.low())

        def test_low():
            twin = random.Random(5)
            twin.randbytes(44)
            assert random.random() == twin.random()

        def test_high():
            twin = random.Random(5)
            twin.randbytes(52)
            assert random.random() == twin.random() or calc.high() == 21
            assert calc.high() > 0
        """
    ).agree(caught={11: ["test_low"]})


DRAWS = """
    import random

    def expected(seed, skipped):
        twin = random.Random(seed)
        twin.randbytes(skipped)
        return twin.random()

    {fixture}
    def test_seeding():
        random.seed(5)

    def test_first():
        {first}

    def test_idle():
        pass

    def test_low():
        assert random.random() == expected(5, 4)

    def test_seeding_again():
        random.seed(6)

    def test_high():
        assert random.random() == expected(6, 0) and calc.high() > 0
"""


@pytest.mark.parametrize(
    "fixture", ["", "@pytest.fixture(scope='module', autouse=True)\n    def wide(): pass"]
)
@pytest.mark.parametrize(
    ("first", "catchers"),
    [
        ("calc.low() == 11 and random.randbytes(4)", ["test_low"]),
        ("assert calc.low() == 11; random.randbytes(4)", ["test_first", "test_low"]),
        ("random.randbytes(4); assert calc.low() == 11", ["test_first"]),
    ],
    ids=["skips a draw", "fails before a draw", "fails after a draw"],
)
def test_later_tests_draw_from_where_the_mutant_stopped(situation, fixture, first, catchers):
    situation.write(tests=DRAWS.format(fixture=fixture, first=first)).agree(caught={11: catchers})


def test_mutant_that_makes_an_idle_test_draw(situation):
    tests = DRAWS.format(fixture="", first="random.randbytes(4)")
    situation.write(tests=tests.replace("pass", "calc.low() == 11 or random.random()"))
    situation.agree(caught={11: ["test_low"]})


def test_test_that_passes_only_after_another(situation):
    """Run alone, test_high would catch its mutant."""
    situation.write(
        tests="""
        import logging

        def test_low():
            logging.getLogger("app").setLevel(5)
            assert calc.low() == 11

        def test_high():
            assert calc.high() == 21 or logging.getLogger("app").level == 5
        """
    ).agree()


def test_test_that_can_fail_only_once(situation):
    situation.write(
        tests="""
        seen = set()

        def test_low():
            first_time = not seen
            seen.add(1)
            assert calc.low() == 11 or not first_time

        def test_high():
            assert calc.high() > 0
        """
    ).agree()


def test_generator_that_one_test_starts_and_another_finishes(situation):
    situation.write(
        """
        def values():
            for value in 21, 11:
                yield value
        """,
        """
        VALUES = calc.values()

        def test_first():
            assert next(VALUES) > 0

        def test_low():
            assert next(VALUES) == 11
        """,
    ).agree()


# Mutants that share a process. Neighbours do once there are four or more.

NEIGHBOURS = """
    def first():
        return 11

    def second():
        return 21

    def others():
        return 31, 41
"""


@pytest.mark.parametrize(
    ("spoil", "spoilt"),
    [
        ("calc.spoilt = True", "hasattr(calc, 'spoilt')"),
        ("csv.field_size_limit(5)", "csv.field_size_limit() == 5"),
    ],
    ids=["module", "library"],
)
def test_mutant_that_makes_a_test_stricter_for_the_next(situation, spoil, spoilt):
    situation.write(
        NEIGHBOURS,
        f"""
        import csv

        def test_first():
            if calc.first() != 11:
                {spoil}

        def test_second():
            assert calc.second() == 21 or not {spoilt} or calc.first() != 11
        """,
    ).agree(caught={}, missed=[11, 21])


def test_mutant_that_fills_a_memo_for_the_next(situation):
    situation.write(
        NEIGHBOURS,
        """
        import functools

        @functools.cache
        def remembered():
            return calc.first()

        def test_both():
            if (calc.first(), calc.second()) != (11, 21):
                assert remembered() == calc.first()
        """,
    ).agree(caught={}, missed=[11, 21])


# Functions that run while something is imported.


def test_value_built_at_import_and_copied_by_another_module(situation):
    situation.write(
        tests="""
        from table import COPY

        def test_call():
            assert calc.low() > 0

        def test_low():
            assert COPY[0] == 11
        """,
        files={"table.py": "import calc\nCOPY = [calc.low(), calc.high()]  # pragma: no mutate\n"},
    ).agree()


@pytest.mark.parametrize(
    ("give", "take"),
    [
        ("LOW = calc.low()", "from test_calc import LOW"),
        ("LOW = calc.low()", "import sys\nLOW = sys.modules['test_calc'].LOW"),
        ("calc.LOW = calc.low()", "from calc import LOW"),
        (
            "import logging\nlogging.getLogger('app').setLevel(calc.low())",
            "import logging\nLOW = logging.getLogger('app').level",
        ),
    ],
    ids=["import", "sys_modules", "source", "logger"],
)
def test_value_that_one_test_file_builds_for_another(situation, give, take):
    situation.write(
        tests=f"{give}\n\ndef test_high():\n    assert calc.high() > 0",
        files={"test_later.py": f"{take}\n\ndef test_low():\n    assert LOW == 11"},
    ).agree()


def test_test_file_that_cannot_be_imported_twice(situation):
    situation.write(
        tests="""
        import builtins

        builtins.imports = getattr(builtins, "imports", 0) + 1
        LOW, HIGH = calc.low(), calc.high()

        def test_low():
            assert LOW == 11 or imports > 1

        def test_high():
            assert HIGH == 21 or imports == 1
        """
    ).agree()


def test_memo_filled_while_one_test_file_is_imported(situation):
    situation.write(
        """
        import functools

        @functools.cache
        def low():
            return 11
        """,
        "LOW = calc.low()\n\ndef test_first():\n    assert LOW > 0",
        {"test_later.py": "import calc\n\ndef test_low():\n    assert calc.low() == 11"},
    ).agree(missed=())


def test_cases_made_by_a_hook(situation):
    hook = """
        import calc

        def pytest_generate_tests(metafunc):
            if "values" in metafunc.fixturenames:
                metafunc.parametrize("values", [(calc.low(), calc.high())], ids=["same"])
    """
    situation.write(tests="def test_low(values):\n    assert values[0] == 11", files={"conftest.py": hook})
    situation.agree(caught={11: ["test_low[same]"]})


def test_mutant_that_forgets_to_import_a_submodule(situation):
    """A library that was loaded ahead of the project would hide this."""
    situation.write(
        """
        import wsgiref.util

        def scheme():
            return wsgiref.util.guess_scheme({})
        """,
        "def test_scheme():\n    assert calc.scheme() == 'http'",
    ).agree(
        caught={("import wsgiref.util", "import wsgiref"): ["test_scheme"]},
        missed=(),
        score=False,
        spawns=True,
    )


def test_mutant_that_imports_a_library_too_early(situation):
    situation.write(
        "def low():\n    return 11\n",
        """
        import sys

        def test_low():
            assert calc.low() and "colorsys" not in sys.modules

        def test_later():
            import colorsys
        """,
    ).agree(caught={("return 11", "import colorsys\n    return 11"): ["test_low"]}, missed=[11], spawns=True)


def test_ordinary_project_takes_the_fast_route(situation):
    """Otherwise every comparison here would hold the spawn route against itself."""
    situation.write().agree()
    assert situation.routes == {11: "swap", 21: "shared"}
