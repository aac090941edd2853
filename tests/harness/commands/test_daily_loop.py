"""Choosing, listing, showing and accepting mutants, as a user does between two full runs."""

import re
import tomllib

import pytest

from caughtby.model.errors import UsageError
from caughtby.model.mutant import Edit, Mutant, SourceFile
from caughtby.mutants.automatic.accepted import add_accepted, read_accepted
from caughtby.mutants.automatic.choosing import choose, choose_one

SOURCE = "def add(a, b):\n    return a + b\n\n\ndef is_big(n):\n    return n > 10\n"
TESTS = "from calc import *\n\ndef test_all():\n    assert add(1, 2) == 3 and is_big(12) and not is_big(10)\n"


def mutant(id, first, last):
    file = SourceFile(id.partition(":")[0], "x\n" * 20)
    return Mutant(id=id, edits=(Edit(file, 2 * first - 2, 2 * last - 1, ""),), operator="number")


MUTANTS = [
    mutant("pkg/timed.py:Signer.sign:aaa111", 2, 2),
    mutant("pkg/timed.py:Signer.unsign:bbb111", 5, 7),
    mutant("pkg/timed.py:sign:000012", 12, 12),
    mutant("pkg/sub/util.py:sign.inner:ccc222", 2, 2),
    mutant("other/util.py:load:ddd333", 2, 2),
]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([], [0, 1, 2, 3, 4]),
        (["pkg/timed.py:Signer.sign:aaa111"], [0]),
        ([" BBB1 "], [1]),
        (["000012"], [2]),
        (["pkg/timed.py:sign:000012"], [2]),
        (["pkg"], [0, 1, 2, 3]),
        (["./pkg/sub/"], [3]),
        (["pkg\\Timed.py"], [0, 1, 2]),
        (["timed.py"], [0, 1, 2]),
        (["timed.py:6"], [1]),
        (["timed.py:7-12"], [1, 2]),
        (["timed.py:1-4"], [0]),
        (["sign"], [0, 2, 3]),
        (["Signer"], [0, 1]),
        (["Signer.sign"], [0]),
        (["timed.py:sign"], [0, 2]),
        (["load", "aaa", "load"], [0, 4]),
    ],
)
def test_what_a_name_picks(tmp_path, names, expected):
    assert choose(MUTANTS, names, tmp_path) == [MUTANTS[index] for index in expected]


def test_a_path_is_first_taken_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    assert choose(MUTANTS, ["util.py"], tmp_path) == choose(MUTANTS, ["."], tmp_path) == [MUTANTS[4]]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("111", "could be 2 mutants"),
        ("Signer", r"could be 2 mutants[^$]*bbb111"),
        ("util.py", "could be other/util.py, pkg/sub/util.py"),
        ("timed.py:9", "no mutant 'timed.py:9'.*--list"),
        (" ", "no mutant"),
    ],
)
def test_a_name_that_picks_none_or_several_is_refused(tmp_path, name, message):
    with pytest.raises(UsageError, match=message):
        choose_one(MUTANTS, name, tmp_path)


@pytest.mark.parametrize(
    "saved",
    [
        b"",
        b"# kept\n",
        b'[accepted]\n"old" = "kept"  # kept',
        b'\xef\xbb\xbf[Accepted]\r\n# kept\r\n" a\\\\b " = "first"\r\n',
        b'accepted = { "old" = "kept" }\n',
        b'accepted."old" = "kept"\n',
    ],
)
def test_accepting_keeps_the_rest_of_the_file(tmp_path, saved):
    (path := tmp_path / "accepted.toml").write_bytes(saved)
    before, reason = read_accepted(path), 'two "lines"\n\\ \x1b é'
    add_accepted(path, {"a/b": reason})
    written = path.read_bytes()
    assert read_accepted(path) == before | {"a/b": reason}
    assert (written.count(b"kept"), written[:1] == b"\xef") == (saved.count(b"kept"), saved[:1] == b"\xef")
    assert written.count(b"\r\n") == (written.count(b"\n") if b"\r" in saved else 0)


@pytest.fixture
def calc(project):
    """One mutant survives: n > 11."""
    return project.write(
        {
            "pyproject.toml": '[tool.caughtby]\nsource = ["calc.py"]\noperators = "-return"\n',
            "calc.py": SOURCE,
            "test_calc.py": TESTS,
        }
    )


def listed(calc, *args):
    done = calc.run("score", "--list", *args)
    assert done.returncode == 0, done.stderr
    *lines, total = done.stdout.splitlines()
    assert re.fullmatch(rf"{len(lines)} mutants?\.", total)
    return [line.rpartition("  ")[2] for line in lines]


def test_list_runs_no_test(calc):
    calc.write({"conftest.py": "raise SystemExit"})
    assert len(listed(calc)) == 3
    assert len(listed(calc, "is_big")) == len(listed(calc, "calc.py:6")) == 2


def test_from_a_survivor_to_a_test_for_it(calc):
    assert "no earlier run" in calc.run("score", "--survivors").stderr
    assert "1 of 2 caught" in calc.run("score", "is_big").stdout
    assert "1 of 1 caught" in calc.run("score", "add").stdout
    assert len(listed(calc, "--survivors")) == 1
    calc.write({"test_calc.py": TESTS.replace("12", "11")})
    assert "(1 of 1 caught)" in calc.run("score", "--survivors", "--fail-under=100").stdout
    done = calc.run("score", "--survivors")
    assert (done.returncode, "None of these mutants survived" in done.stderr) == (3, True)


def test_an_accepted_survivor_leaves_the_score_and_stays_when_others_are_chosen(calc):
    calc.run("score")
    [id] = listed(calc, "--survivors")
    assert calc.run("accept", id[-6:], "--reason", " ").returncode == 2
    assert calc.run("accept", "is_big", "--reason", "both").returncode == 2
    assert calc.run("accept", id[-6:], "--reason", "never 11").returncode == 0
    stored = tomllib.loads((calc.root / "caughtby-accepted.toml").read_text())
    assert stored == {"accepted": {id: "never 11"}}
    assert calc.run("score", "--fail-under=100").returncode == 0
    assert "Stale" not in calc.run("score", "add").stdout


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("latin-1", "\n")])
def test_git_applies_what_show_prints(calc, encoding, newline):
    source = f"# coding: {encoding.removesuffix('-sig')}\n# é\n{SOURCE}".replace("\n", newline)
    calc.write({"calc.py": source.encode(encoding)}).git("init", "--quiet")
    with calc.start("show", "calc.py:4") as process:
        (calc.root / "shown.patch").write_bytes(process.stdout.buffer.read())
    calc.git("apply", "shown.patch")
    assert (calc.root / "calc.py").read_bytes() == source.replace("a + b", "a - b").encode(encoding)


def test_show_finds_named_and_automatic_mutants_in_one_project(calc):
    calc.patch("m01-times", "calc.py", "a + b", "a * b")
    assert "+    return a * b\n" in calc.run("show", "m01").stdout
    assert "+    return a - b\n" in calc.run("show", listed(calc, "add")[0][-6:]).stdout
