"""A project's automatic mutants: their order, ids, cache and accepted file."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.accepted import read_accepted
from caughtby.mutants.automatic.generate import all_ids, generate
from caughtby.mutants.automatic.ids import path_of
from caughtby.mutants.automatic.selection import select
from caughtby.project.operators import parse_operators
from caughtby.project.settings import Settings
from caughtby.project.store import Store

SOURCE = """\
LIMIT = 3
class Box:
    def size(self, é):
        if é > LIMIT:
            return min(é, f"{é - 1}")
"""


def mutants_of(project, **options):
    with Store(project.root) as store:
        return generate(Settings(root=project.root, source=("pkg",), **options), store)


def by_id(text):
    return {
        each.id: each.title for each in select(SourceFile("m.py", text), parse_operators("all,-flow")).records
    }


def test_mutants_come_in_order_of_file_and_position(project):
    found = mutants_of(project.write({"pkg/b.py": SOURCE, "pkg/a.py": "f(1)\n"}))
    places = [(path_of(each.id), each.edits[0].start) for each in found]
    assert places == sorted(places)
    assert [each.edits[0].mutated for each in found[:3]] == ["pass\n", "f(None)\n", "f(2)\n"]
    assert places[-1][0] == found[-1].edits[0].file.path == "pkg/b.py"


def test_ids_never_change():
    """Users commit them, so they hold for every release and every Python."""
    assert by_id(SOURCE).items() >= {
        ("m.py:module:bd3fa9", "3 -> None"),
        ("m.py:module:6eca84", "3 -> 4"),
        ("m.py:Box.size:eed39b", "> -> >="),
        ("m.py:Box.size:1f85e5", "- -> +"),
        ("m.py:Box.size:831e8a", "1 -> 2"),
    }


def test_a_mutant_has_one_id_under_both_operator_sets(project):
    project.write({"pkg/a.py": SOURCE})
    stock = {(each.id, each.edits) for each in mutants_of(project, operators="mutmut")}
    assert set() < stock < {(each.id, each.edits) for each in mutants_of(project)}


def test_ids_are_unique_where_six_digits_would_clash():
    assert len(by_id(f"A = [{'7, ' * 12_000}]")) == 12_001


@pytest.mark.parametrize(
    "saved", [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, str.rstrip]
)
def test_line_ends_and_a_bom_do_not_matter(project, saved):
    clean = mutants_of(project.write({"pkg/a.py": SOURCE}))
    found = mutants_of(project.write({"pkg/a.py": saved(SOURCE).encode()}))
    assert [(each.id, each.edits[0].mutated.rstrip()) for each in found] == [
        (each.id, each.edits[0].mutated.rstrip()) for each in clean
    ]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["", "# note", "other = 3", "g(é > LIMIT, 1)"]), min_size=5, max_size=5))
def test_ids_survive_unrelated_lines(additions):
    lines = [
        f"{line[: len(line) - len(line.lstrip())]}{added}\n{line}\n"
        for added, line in zip(additions, SOURCE.splitlines(), strict=True)
    ]
    assert by_id(SOURCE).items() <= by_id("".join(lines)).items()


def test_ids_survive_reformatting_but_not_a_changed_statement():
    assert by_id("a = f(b,1)").keys() == by_id("a = f(\n    b,  # why\n    1,\n)\n").keys()
    assert by_id("a = f(b, 1)").keys().isdisjoint(by_id("a = g(b, 1)"))


def test_all_ids_knows_what_this_run_does_not_select(project):
    project.write({"pkg/a.py": SOURCE + "B = 1  # pragma: no mutate\n"})
    narrow = Settings(root=project.root, source=("pkg",), operators="mutmut", since="HEAD")
    each_way = [*mutants_of(project, operators="all"), *mutants_of(project, operators="statement.fail")]
    assert all_ids(narrow, Store(project.root, enabled=False)) == {each.id for each in each_way}


def test_an_unchanged_file_needs_no_parser_and_a_changed_one_is_read_again(project):
    first = mutants_of(project.write({"pkg/a.py": SOURCE}))
    script = """if True:
        import sys, pathlib
        from caughtby.mutants.automatic.generate import Settings, Store, generate
        from caughtby.mutants.automatic import accepted, ids
        root = pathlib.Path.cwd()
        print(*(each.id for each in generate(Settings(root=root, source=("pkg",)), Store(root))))
        assert not {"libcst", "mutmut"} & sys.modules.keys()
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=project.root, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == ([each.id for each in first], "")
    assert mutants_of(project) == first
    assert [each.title for each in mutants_of(project.write({"pkg/a.py": "a[1]"}))] == ["1 -> 2"]


@pytest.mark.parametrize(
    "content",
    [b'[accepted]\n"p/a.py:f:1" = "why"\n', b"\xef\xbb\xbf[Accepted]\r\n\r\n' p\\a.py:f:1 ' = ' why '\r\n"],
)
def test_accepted_file(tmp_path, content):
    path = tmp_path / "accepted.toml"
    assert read_accepted(path) == {}
    path.write_bytes(content)
    assert read_accepted(path) == {"p/a.py:f:1": "why"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[accepted]\n"a" = " "', "a has no reason"),
        ('[accepted]\n"a" = true', "not an id with a reason"),
        ('[accepted]\na.py:f:1 = "why"', "not valid TOML"),
        ('"a" = "why"', "not under"),
        ('[accepted]\n"a" = "why"\n"a " = "why"', "listed twice"),
    ],
)
def test_bad_accepted_file(tmp_path, content, message):
    path = tmp_path / "accepted.toml"
    path.write_text(content)
    with pytest.raises(UsageError, match=rf"accepted\.toml.*{message}"):
        read_accepted(path)
