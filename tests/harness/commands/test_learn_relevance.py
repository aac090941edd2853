"""`learn` says OK only if the tests have run the learner's files."""

import pytest

ONE, TWO = "def one():\n    return 1\n", "def two():\n    return 2\n"


def started(project, tests, files=()):
    settings = '[tool.caughtby]\nsource = ["ref"]\ntests = ["tests"]\npythonpath = ["."]\njobs = 1\n'
    project.write({"pyproject.toml": settings, "ref/a.py": ONE, "ref/b.py": TWO, "tests/test_it.py": tests})
    assert project.write(dict(files)).run("learn", "start", "work").returncode == 0
    return project


@pytest.mark.parametrize("step", ["check", "diff"])
def test_a_copy_that_the_tests_import_in_its_place_is_named(project, step):
    tests = "from ref.a import one\nfrom lib.b import two\n\ndef test_it():\n    assert one() + two() == 3\n"
    done = started(project, tests, {"lib/b.py": TWO}).write({"work/ref/a.py": ONE}).run("learn", step, "work")
    assert (done.returncode, done.stdout) == (3, "")
    assert "never import your ref/b.py: they find lib/b.py in its place" in done.stderr


def test_an_installed_copy_is_named(project):
    tests = "import ref.a\nfrom b import two\n\ndef test_it():\n    assert two() == 2\n"
    project.env["PYTHONPATH"] = str(site := project.root.parent / "site")
    done = started(project, tests, {"../site/b.py": TWO}).run("learn", "check", "work", "--only", "b.py")
    assert done.returncode == 3
    assert f"they find {site / 'b.py'} in its place" in done.stderr


def test_tests_that_pass_on_stubs_prove_nothing_of_a_solution(project):
    tests = "import ref.a, ref.b\nfrom other import one\n\ndef test_it():\n    assert one() == 1\n"
    started(project, tests, {"other.py": ONE}).write({"work/ref/a.py": ONE, "work/ref/b.py": TWO})
    done = project.run("learn", "check", "work")
    assert done.returncode == 3
    assert "pass even with nothing but stubs in ref/a.py, ref/b.py" in done.stderr


def test_a_file_may_stay_unwritten_only_if_the_learner_leaves_it_out(project):
    tests = "from ref.a import one\n\ndef test_it():\n    assert one() == 1\n"
    started(project, tests, {"history/b.py": TWO}).write({"work/ref/a.py": ONE})
    done = project.run("learn", "check", "work")
    assert done.returncode == 3
    assert "every stub of ref/b.py unwritten" in done.stderr
    for choice in (["--only", "a.py"], ["--tests", "tests/test_it.py"]):
        assert "OK: 1 of 1 test passed" in project.run("learn", "check", "work", *choice).stdout
