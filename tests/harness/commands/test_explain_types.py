"""Which arguments `explain` takes to be of the right type, and which it makes up."""

import io
import sys
from types import ModuleType

import pytest

from caughtby.commands.explain.worker.argument_types import TypeCheck, WrongType, note_types
from caughtby.commands.explain.worker.hints import fits, parameters_of
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.samples import Samples
from caughtby.commands.explain.worker.spelling import Speller

HEADER = """
import abc, dataclasses, enum, typing as t

if t.TYPE_CHECKING:
    import collections.abc as cabc
    from elsewhere import Unknown

class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...

class Square(Shape):
    def __init__(self, side: int): ...
    def area(self): ...

class Sized(t.Protocol):
    def __len__(self): ...

Colour = enum.Enum("Colour", "RED GREEN")
type Names = list[str] | None
"""


@pytest.fixture
def library(monkeypatch, tmp_path):
    def load(source):
        module = ModuleType("library")
        module.__file__ = str(tmp_path / "library.py")
        monkeypatch.setitem(sys.modules, "library", module)
        exec(HEADER + source, vars(module))
        return module, Project(f"{tmp_path}/", ["library.py"])

    return load


def accepts(project, types, callee, *args, **keywords):
    try:
        TypeCheck(project, types).checked(callee)(*args, **keywords)
    except WrongType:
        return False
    return True


@pytest.mark.parametrize(
    ("annotation", "right", "wrong"),
    [
        ("int", "3", "True"),
        ("float", "3", "'3'"),
        ("bool", "False", "0"),
        ("str | bytes", "b'a'", "None"),
        ("'Shape | None'", "Square(1)", "0"),
        ("type[Shape]", "Square", "int"),
        ("cabc.Iterable[tuple[str, int]]", "[('a', 1)]", "[('a', 1, 2)]"),
        ("cabc.Sequence[int]", "range(2)", "b'a'"),
        ("dict[str, list[int]]", "{'a': [1]}", "{'a': ['b']}"),
        ("tuple[int, ...]", "(1, 2, 3)", "(1, 'a')"),
        ("t.Literal['a', 'b']", "'b'", "'c'"),
        ("t.Callable[[], int]", "lambda: 1", "1"),
        ("t.IO[str]", "io.StringIO()", "'a'"),
        ("Names", "['a']", "[1]"),
        ("Sized", "[]", "1"),
        ("Colour", "Colour.RED", "1"),
        ("Unknown | None", "None", "1"),
    ],
)
def test_the_annotation_decides_and_made_up_values_fit_it(library, annotation, right, wrong):
    module, project = library(f"def take(value: {annotation}): ...")
    names = vars(module) | {"io": io}
    assert accepts(project, {}, module.take, eval(right, names))
    assert not accepts(project, {}, module.take, value=eval(wrong, names))
    [parameter] = parameters_of(module.take, bound=False)
    samples = Samples(project, Speller(project, {})).of(parameter)
    fitting = {fits(eval(sample, names), parameter.annotation) for sample in samples}
    assert fitting == {"Unknown" not in annotation and annotation != "Sized"}


def test_constructors_methods_and_starred_parameters_are_checked(library):
    source = """
@dataclasses.dataclass
class Box:
    width: int

    def __call__(self, *names: str, **sizes: int): ...
"""
    module, project = library(source)
    box = module.Box(1)
    assert accepts(project, {}, module.Box, 2) and not accepts(project, {}, module.Box, "2")
    assert accepts(project, {}, box, "a", b=1)
    assert not accepts(project, {}, box, "a", 1) and not accepts(project, {}, box.__call__, b="a")


def test_with_no_annotation_the_tests_and_the_default_decide(library):
    module, project = library("def take(items, scale=1.0, key=None): ...")
    types = {}
    note_types(types, module.take, {"items": ["a"], "scale": 1.0, "key": None})
    assert accepts(project, types, module.take, ["b", "c"], scale=2, key=len)
    for wrong in ({"items": "b"}, {"items": [1]}, {"items": [], "scale": "2"}):
        assert not accepts(project, types, module.take, **wrong)


def test_a_type_that_the_tests_pass_is_right_whatever_the_annotation(library):
    module, project = library("def take(value: Unknown): ...")
    types = {}
    note_types(types, module.take, {"value": "a"})
    assert accepts(project, types, module.take, "b") and not accepts(project, types, module.take, 1)


def test_an_argument_that_fits_does_not_vouch_for_one_that_only_looks_like_it(library):
    module, project = library("def take(pairs: list[tuple[str, str]]): ...")
    types = {}
    note_types(types, module.take, {"pairs": [("a", "b")]})
    assert not accepts(project, types, module.take, [("a",)])
