"""Tests find what they would find in the user's checkout, and nothing that an earlier job left."""

import json
import os

import pytest

from tests.harness.engine.verdicts.hosts import LEVELS, by_function, commit, enclose, functions, run_on

# Each of the first four tests is the only one to catch the mutant of the function of its name.
CHECKOUT_TESTS = """
    import os, subprocess, sys
    from pathlib import Path

    ROOT = Path(__file__).parents[1]

    def output(*command, **options):
        return subprocess.check_output(command, text=True, **options).strip()

    def test_tool():
        assert output(sys.executable, output("git", "rev-parse", "--show-toplevel") + "/tool.py") == "11"

    @pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a checkout")
    def test_checkout():
        assert calc.checkout() == 11

    @pytest.mark.parametrize("case", sorted(ROOT.glob("shared/*.txt")), ids=lambda path: path.name)
    def test_sibling(case):
        assert calc.sibling() == int(case.read_text())

    def test_editable(tmp_path):
        assert output(sys.executable, "-m", "client", cwd=tmp_path) == "11"

    def test_history():
        assert output("git", "log", "--format=%s") == "First"
        assert output("git", "describe", "--tags") == "v1"
        assert output("git", "show", "HEAD:shared/a.txt") == "11"

    def test_index():
        assert "calc.py" in output("git", "ls-files").split()
        assert output("git", "status", "--porcelain", "../notes").splitlines() == [
            "A  notes/added", " D notes/deleted", " M notes/edited", "?? notes/untracked"
        ]

    def test_files():
        assert Path("../ignored/data").read_text() == "data"
        assert output("../script.sh") == "hello"
        assert os.readlink("link") == "../shared/a.txt" and Path("link").read_text() == "11"
        assert os.listdir("empty") == []
        assert os.stat("../script.sh").st_mtime == 1_000_000_000

    def test_weak():
        test_history(), test_index(), test_files()
        assert calc.weak() > 0
"""
CHECKOUT_FILES = {
    "../tool.py": """
        import os, runpy
        print(runpy.run_path(os.path.dirname(__file__) + "/backend/calc.py")["tool"]())
    """,
    "../libs/client.py": "import calc\nprint(calc.editable())\n",
    "../script.sh": "#!/bin/sh\necho hello\n",
    "../ignored/data": "data",
    "../notes/edited": "old",
    "../notes/deleted": "old",
}


@pytest.mark.parametrize("level", LEVELS)
def test_tests_see_the_repository_around_the_project(situation, level):
    repository, caught = enclose(situation), ["tool", "checkout", "sibling", "editable"]
    situation.write(functions(*caught, "weak"), CHECKOUT_TESTS, CHECKOUT_FILES)
    situation.import_from(repository / "libs")
    situation.import_from(situation.root)
    (repository / "script.sh").chmod(0o755)
    os.utime(repository / "script.sh", (1e9, 1e9))
    (situation.root / "link").symlink_to("../shared/a.txt")
    (situation.root / "empty").mkdir()
    commit(situation)
    situation.project.git("tag", "v1")
    situation.project.write({"../notes/edited": "newer", "../notes/added": "", "../notes/untracked": ""})
    situation.project.git("add", "../notes/added")
    (repository / "notes/deleted").unlink()
    run_on(situation, level)
    mutants = situation.judge("score", "--source", "calc.py", "--audit", "all")
    assert by_function(mutants) == dict.fromkeys(caught, "Killed") | {"weak": "Survived"}
    summary = json.loads(situation.project.report_path.read_text())["caughtby"]
    assert (summary["audited"], summary["disagreements"]) == (5, 0)


# Like numba's and joblib's, it notices a change to the cached function but none to what that calls.
DISK_CACHE = """
    import hashlib, pickle
    from pathlib import Path

    def cached(folder, function):
        name = hashlib.sha256(function.__code__.co_code + repr(function.__code__.co_names).encode())
        path = Path(folder, name.hexdigest() + ".nbc")
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(function()))
        return pickle.loads(path.read_bytes())
"""
CACHE_FOLDERS = {
    "beside_the_source": "os.path.dirname(calc.__file__) + '/__pycache__'",
    "in_the_repository": "'../ignored/cache'",
    "in_temp": "tempfile.gettempdir() + '/cache'",
    "in_home": "os.environ['XDG_CACHE_HOME']",
}


@pytest.mark.parametrize("isolation", ["auto", "spawn"])
@pytest.mark.parametrize("level", LEVELS)
def test_disk_cache_of_an_earlier_job_hides_no_mutant(situation, tmp_path, level, isolation):
    enclose(situation)
    situation.env["XDG_CACHE_HOME"] = str(tmp_path / "home-cache")
    # Without an overlay, what the unmutated tests write outside the repository and temp is really written.
    names = [name for name in CACHE_FOLDERS if level == "overlay" or name != "in_home"]
    tests = "import os, tempfile\nfrom disk import cached\n" + "".join(
        f"def test_{name}():\n    assert cached({CACHE_FOLDERS[name]}, lambda: calc.{name}()) == 11\n"
        for name in names
    )
    commit(situation.write(functions(*names), tests, {"disk.py": DISK_CACHE, "../ignored/data": ""}))
    run_on(situation, level)
    mutants = situation.judge("score", "--source", "calc.py", "--isolation", isolation)
    assert by_function(mutants) == dict.fromkeys(names, "Killed")


@pytest.mark.parametrize("level", LEVELS)
def test_files_that_an_earlier_job_changed_catch_no_mutant(situation, level):
    tests = """
        import os, tempfile
        from pathlib import Path

        def test_uses_up_its_files():
            os.mkdir("made")
            os.mkdir(tempfile.gettempdir() + "/made")
            os.rename("once.txt", "used.txt")
            assert Path("../shared/a.txt").read_text() == "11"
            Path("../shared/a.txt").write_text("12")
            assert not os.access("mode.txt", os.X_OK)
            os.chmod("mode.txt", 0o755)
            assert calc.first() > 0 and calc.second() == 11 and calc.third() > 0
    """
    enclose(situation)
    commit(situation.write(functions("first", "second", "third"), tests, {"once.txt": "", "mode.txt": ""}))
    run_on(situation, level)
    assert situation.statuses("score") == ["Survived", "Killed", "Survived"]


# As pytest-django does: it imports a module of the project before any conftest file.
SETTINGS_PLUGIN = """
import importlib

def pytest_addoption(parser):
    parser.addoption("--ds")

def pytest_load_initial_conftests(early_config, parser, args):
    importlib.import_module(parser.parse_known_args(args).ds)
"""


@pytest.mark.parametrize("level", [pytest.param("overlay", marks=pytest.mark.versions), "landlock", "copy"])
def test_editable_project_whose_settings_a_plugin_imports(situation, tmp_path, level):
    enclose(situation)
    files = {"tests/__init__.py": "", "tests/settings.py": "", "tests/test_calc.py": situation.test_file()}
    commit(situation.write(tests="", files=files))
    (tmp_path / "site").mkdir()
    (tmp_path / "site/settings_plugin.py").write_text(SETTINGS_PLUGIN)
    (tmp_path / "site/editable.pth").write_text(str(situation.root))
    (tmp_path / "site/sitecustomize.py").write_text(
        f"import site\nsite.addsitedir({str(tmp_path / 'site')!r})"
    )
    situation.import_from(tmp_path / "site")
    run_on(situation, level)
    mutants = situation.judge("score", "--", "-p", "settings_plugin", "--ds", "tests.settings").values()
    assert [(m.status, m.route) for m in mutants] == [("Killed", "swap"), ("Survived", "shared")]


def test_project_is_at_its_own_path_under_an_overlay(situation):
    tests = f"""
        import os

        def test_low():
            assert (os.getcwd(), calc.__file__) == {str(situation.root), str(situation.root / "calc.py")}
            assert calc.low() == 11
    """
    run_on(situation.write(tests=tests), "overlay")
    assert situation.statuses("score") == ["Killed", "NoCoverage"]


def test_test_that_fails_only_under_caughtby_is_not_blamed(situation):
    tests = """
        import sys

        def test_alone():
            assert not any("caughtby" in name for name in sys.modules), "somebody is watching"
            assert calc.low() == 11
    """
    done = situation.write(tests=tests).project.run("score")
    said = " ".join(done.stderr.split())
    assert done.returncode == 3, done.stdout + done.stderr
    assert "fault is caughtby's" in said and "test_alone" in said and "somebody is watching" in said
    assert "make them pass" not in said.lower()


def test_test_that_fails_in_a_plain_pytest_too_is_not_our_fault(situation):
    done = situation.write(tests="def test_low(): assert calc.low() == 5").project.run("score")
    said = " ".join(done.stderr.split())
    assert done.returncode == 3 and "assert 11 == 5" in said
    assert "fault is caughtby's" not in said
