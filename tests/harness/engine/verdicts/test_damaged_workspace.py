"""Whatever a job does to its own files, the next one starts well, and tidying up harms nothing.

Each scenario acts only on its own copy, its own temporary folder, and paths spelled out by the test.
"""

import pytest

from tests.harness.engine.verdicts.hosts import LEVELS, commit, enclose, functions, run_on, snapshot


@pytest.mark.parametrize("level", LEVELS)
def test_mutant_that_removes_the_project(situation, level):
    enclose(situation)
    tests = """
        import os, shutil

        def test_clean():
            assert os.path.exists("calc.py") and calc.second() > 0
            if calc.first() != 11:
                shutil.rmtree(os.path.dirname(calc.__file__))
                assert False
    """
    commit(situation.write(functions("first", "second"), tests))
    run_on(situation, level)
    assert situation.statuses("score") == ["Killed", "Survived"]
    assert "died" not in situation.output


@pytest.mark.parametrize("level", ["overlay", "landlock"])
def test_mutant_that_puts_a_link_in_place_of_its_temporary_folder(situation, level):
    (situation.outside / "notes").write_text("kept")
    tests = """
        import os, tempfile

        def test_low():
            if calc.low() != 11:
                os.rename(tempfile.gettempdir(), tempfile.gettempdir() + "-old")
                os.symlink(os.environ["OUTSIDE"], tempfile.gettempdir())
            assert calc.low() == 11 and calc.high() > 0
    """
    run_on(situation.write(tests=tests), level)
    assert situation.statuses("score") == ["Killed", "Survived"]
    assert (situation.outside / "notes").read_text() == "kept"


def test_write_that_fails_opens_no_folder_to_mutants(situation):
    (situation.outside / "notes").write_text("kept")
    tests = """
        import os

        def test_low():
            with pytest.raises(OSError):
                open(os.environ["OUTSIDE"] + "/no/such/file", "w")
            if calc.low() != 11:
                os.remove(os.environ["OUTSIDE"] + "/notes")
    """
    run_on(situation.write(tests=tests), "landlock")
    situation.judge("score")
    assert (situation.outside / "notes").read_text() == "kept"


def test_code_among_many_files_of_data_is_copied(situation):
    situation.write(
        tests="def test_low():\n    assert calc.low() == 11", path="src/pkg/calc.py", module="pkg.calc"
    )
    for number in range(2100):
        (situation.root / f"src/{number}.txt").touch()
    run_on(situation, "landlock")
    before = snapshot(situation.root)
    assert situation.statuses("score") == ["Killed", "NoCoverage"]
    assert snapshot(situation.root) == before


def test_edit_is_newer_than_what_was_built_from_the_file(situation):
    tests = """
        import os

        def test_built_file_is_up_to_date():
            assert os.path.getmtime("built") >= os.path.getmtime("calc.py")
    """
    situation.write(tests=tests).project.write({"built": ""})
    assert situation.statuses("score") == ["Killed", "Killed"]


def test_folder_that_holds_the_run_stays_writable_after_an_import_wrote_there(situation):
    (situation.outside / "library.py").write_text("")  # its bytecode is written there too
    situation.import_from(situation.outside)
    tests = """
        import library, os, pathlib

        made = pathlib.Path(os.environ["OUTSIDE"], "made")
        made.write_text("on import")

        def test_low():
            assert made.read_text() == "on import"
            made.with_name("another").write_text("in a test")
            assert calc.low() == 11 and calc.high() > 0
    """
    run_on(situation.write(tests=tests), "overlay")
    assert situation.statuses("score") == ["Killed", "Survived"]
    assert "caughtby:" not in situation.output
    assert not (situation.outside / "made").exists()
