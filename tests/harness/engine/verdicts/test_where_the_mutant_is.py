"""Places where replacing a function's body is not the same as editing the file."""

import pytest

# In each of these, `low()` gives 11 and `high()` gives 21.
PLACES = {
    "default_arguments": """
        def low(value=11):
            return value

        def high(*, value=21):
            return value
    """,
    "computed_default_arguments": """
        def base():
            return 11

        def low(value=base()):
            return value

        def high(values=[21]):
            return values[0]  # pragma: no mutate
    """,
    "module_constants": """
        LOW, HIGH = 11, 21

        def low():
            return LOW

        def high():
            return HIGH
    """,
    "class_attributes_and_dataclass_fields": """
        from dataclasses import dataclass

        @dataclass
        class Range:
            low: int = 11
            high = 21

        def low():
            return Range().low

        def high():
            return Range.high
    """,
    "enums": """
        import enum

        class Level(enum.IntEnum):
            LOW = 11
            HIGH = 21

        def low():
            return Level.LOW

        def high():
            return Level.HIGH
    """,
    "decorator_arguments_and_decorated_functions": """
        import functools

        def at_least(floor):
            def decorate(function):
                @functools.wraps(function)
                def wrapper():
                    return function() or floor  # pragma: no mutate
                return wrapper
            return decorate

        @at_least(11)
        def low():
            pass

        @at_least(None)
        def high():
            return 21
    """,
    "properties_and_context_managers": """
        from contextlib import contextmanager

        class Range:
            @property
            def high(self):
                return 21

            @high.setter
            def high(self, value):
                pass

        @contextmanager
        def opened():
            yield 11

        def low():
            with opened() as value:
                return value

        def high():
            return Range().high
    """,
    "nested_classes": """
        class Outer:
            class Inner:
                @staticmethod
                def low():
                    return 11

                @classmethod
                def high(cls):
                    return 21

        low, high = Outer.Inner.low, Outer.Inner.high  # pragma: no mutate
    """,
    "closures_made_at_import": """
        def make():
            captured, other = 21, None

            def low():
                return 11

            def high():
                return captured

            return low, high

        low, high = make()  # pragma: no mutate
    """,
    "lambdas_on_one_line": """
        def make():
            return lambda: 11, lambda: 21

        low, high = make()  # pragma: no mutate
    """,
    "generator_started_at_import": """
        def count():
            yield
            yield 11
            yield 21

        low = high = count().__next__  # pragma: no mutate
        low()
    """,
    "async_code": """
        import asyncio

        async def values():
            yield 11

        async def first():
            async for value in values():
                return value

        async def second():
            return 21

        def low():
            return asyncio.run(first())  # pragma: no mutate

        def high():
            return asyncio.run(second())  # pragma: no mutate
    """,
    "super_and_private_names": """
        class Base:
            def same(self, value):
                return value

        class Child(Base):
            def __high(self):
                return 21

            def low(self):
                return super().same(11)

            def high(self):
                return self.__high()

        low, high = Child().low, Child().high  # pragma: no mutate
    """,
    "function_that_builds_a_table_at_import": """
        def build():
            return [11, 21]

        low, high = (value.conjugate for value in build())  # pragma: no mutate
    """,
    "function_defined_twice": """
        import sys

        if sys.maxsize:
            def low():
                return 11
        else:
            def low():
                return 31

        def high():
            return 41

        def high():
            return 21
    """,
}


@pytest.mark.parametrize("place", PLACES)
def test_place(situation, place):
    situation.write(PLACES[place]).agree()


def test_compiled_regex(situation):
    situation.write(
        """
        import re
        WORD = re.compile("a+b?")  # pragma: no mutate
        """,
        """
        def test_word():
            assert calc.WORD.fullmatch("aa")
        """,
    ).agree(caught={("a+", "a"): ["test_word"]}, missed=[("b?", "b*")], score=False)


def test_function_that_feeds_parametrize(situation):
    situation.write(
        tests="""
        @pytest.mark.parametrize("value", [calc.low()], ids=["same"])
        def test_low(value):
            assert value == 11

        @pytest.mark.parametrize("value", [calc.high()], ids=["same"])
        def test_high(value):
            assert value > 0
        """
    ).agree(caught={11: ["test_low[same]"]})


def test_function_that_changes_which_cases_exist(situation):
    situation.write(
        tests="""
        @pytest.mark.parametrize("value", range(10, calc.low()))
        def test_low(value):
            assert value == 10

        @pytest.mark.parametrize("value", [calc.high()])
        def test_high(value):
            assert value > 0
        """
    ).agree(caught={11: ["test_low[11]"]})


def test_names_taken_by_from_import(situation):
    situation.write(
        """
        HIGH, LOW = 21, 31

        def low():
            return 11
        """,
        """
        from front import FLOOR, HIGH, lowest

        def test_low():
            assert lowest() == 11

        def test_constants():
            assert HIGH > 0 and FLOOR == 31
        """,
        {"front.py": "from calc import HIGH, LOW as FLOOR, low as lowest"},
    ).agree(caught={11: ["test_low"], 31: ["test_constants"]})


def test_patch_that_adds_an_import_or_a_helper(situation):
    with_import = ("def low():\n    return 11", "import math\n\ndef low():\n    return math.ceil(11.5)")
    with_helper = ("    return 21\n", "    return helper()\n\ndef helper():\n    return 5\n")
    situation.write().agree(caught={with_import: ["test_low"]}, missed=[with_helper], score=False)


@pytest.mark.parametrize("isolation", ["auto", "spawn"])
def test_patch_that_spans_hunks_and_files(situation, isolation):
    """The test fails only if all three hunks are in."""
    gap = "\n" * 9
    situation.write(
        f"def low():\n    return 11\n{gap}def high():\n    return 21\n",
        """
        import other

        def test_sum():
            assert calc.low() + calc.high() + other.third() < 66
        """,
        {"other.py": "def third():\n    return 31\n"},
    )
    project, text = situation.project, (situation.root / "calc.py").read_text()
    project.patch("hunks", "calc.py", text, text.replace("11", "12").replace("21", "22"))
    project.patch("other", "other.py", "31", "32")
    both = b"".join((situation.root / f"mutants/{name}.patch").read_bytes() for name in ("hunks", "other"))
    project.write({"mutants/all.patch": both})
    assert situation.statuses("check", "--isolation", isolation) == ["Killed", "Survived", "Survived"]


def test_code_that_no_test_runs(situation):
    matrix = situation.write(tests="def test_low():\n    assert calc.low() == 11").agree()
    assert matrix[21].status == "NoCoverage"


def test_mutant_that_fails_on_import(situation):
    situation.write("LOW = 11\nassert LOW % 2  # pragma: no mutate\n", "def test_nothing():\n    pass")
    situation.name(11)
    assert situation.statuses("check") == ["CompileError"]
    assert situation.statuses("score") == ["Killed", "Killed"]


def test_edit_to_a_branch_that_never_runs_changes_the_function(situation):
    situation.write(
        """
        VALUE = 11

        def low():
            if not VALUE:
                pass
            return VALUE
        """,
        "def test_low():\n    assert calc.low() == 11",
    ).agree(
        caught={("pass", "yield"): ["test_low"], ("pass", "VALUE = 0"): ["test_low"]},
        missed=[("pass", "print()")],
        score=False,
    )


def test_default_that_a_test_reads_from_the_signature(situation):
    situation.write(
        "def low(value=11, other=21):\n    pass\n",
        """
        import inspect

        def test_low():
            assert inspect.signature(calc.low).parameters["value"].default == 11
        """,
    ).agree()


def test_function_that_a_decorator_compiles_again_from_its_source(situation):
    situation.write(
        """
        from jit import compiled

        @compiled  # pragma: no mutate
        def low():
            return 11

        def high():
            return 21
        """,
        files={
            "jit.py": """
                import inspect

                def compiled(function):
                    names = {"compiled": lambda same: same}
                    exec(inspect.getsource(function), names)
                    return names[function.__name__]
            """
        },
    ).agree("--source", "calc.py")


def test_patch_to_a_data_file(situation):
    situation.write(
        "from pathlib import Path\nlow, high = map(int, Path('data').read_text().split())\n",
        "def test_low():\n    assert calc.low == 11",
        {"data": "11\n21\n"},
    ).path = "data"
    situation.agree(score=False)
