"""A cached verdict stands only while nothing changes. After that, it only orders the work."""

import os
import pickle
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from caughtby.project.store import digest

BEFORE, AFTER = ["Killed", "Survived"], ["Killed", "Killed"]
ANNOUNCE = "import os; open(os.environ['OUTSIDE'] + '/imported', 'w').close()  # pragma: no mutate\n"
STRICT = "import calc\n\ndef test_strict():\n    assert calc.high() == 21\n"


def strict_if(condition, above=""):
    return (
        f"import glob, os, subprocess, sys\nfrom pathlib import Path\n{above}\n\n"
        "def test_low():\n    assert calc.low() == 11\n\n"
        f"def test_high(request):\n    assert calc.high() == 21 or not ({condition})\n"
    )


def database(version):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"pragma user_version = {version}")
        return db.serialize()


def rerun(situation, *args):
    return [(mutant.status, mutant.cached) for mutant in situation.judge("score", *args).values()]


@pytest.mark.parametrize("command", ["check", "score"])
def test_unchanged_rerun_imports_nothing(situation, command):
    situation.write(files={"conftest.py": ANNOUNCE}).name(11, 21)
    first = situation.judge(command, f"--writable={situation.outside}")
    (situation.outside / "imported").unlink()
    os.utime(situation.root / "calc.py", (5, 5))
    second = situation.judge(command, f"--writable={situation.outside}")
    assert not (situation.outside / "imported").exists()
    assert all(mutant.cached for mutant in second.values())
    assert [(m.status, m.killers) for m in second.values()] == [(m.status, m.killers) for m in first.values()]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [("calc.py", "def low", "# A comment.\n\ndef low"), ("README.md", "old", "new")],
    ids=["comment", "unrelated_file"],
)
def test_any_edit_voids_every_verdict(situation, path, old, new):
    assert situation.write(files={"README.md": "old"}).statuses("score") == BEFORE
    situation.edit(path, old, new)
    assert rerun(situation) == [("Killed", False), ("Survived", False)]


def test_reports_in_the_project_void_nothing(situation):
    assert situation.write().statuses("score", "--html", "out/report.html") == BEFORE
    assert rerun(situation, "--markdown", "out/report.md") == [("Killed", True), ("Survived", True)]
    assert rerun(situation) == [("Killed", True), ("Survived", True)]


def test_pytest_s_own_cache_voids_nothing(situation):
    situation.env["TOX_ENV_DIR"] = str(situation.outside)
    situation.write().project.write({"../outside/.pytest_cache/v/cache/lastfailed": "{}"})
    assert situation.statuses("score") == BEFORE
    situation.project.write({"../outside/.pytest_cache/v/cache/lastfailed": "{ }"})
    assert rerun(situation) == [("Killed", True), ("Survived", True)]


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")
def test_interrupted_run_resumes(situation):
    """The second mutant waits, but only the first time that it runs."""
    situation.write(
        "def low():\n    return 11\n\nHIGH = 21\n",
        """
        import os, time

        def test_low():
            assert calc.low() == 11

        def test_high():
            if calc.HIGH != 21:
                with open(os.environ["OUTSIDE"] + "/runs", "ab") as file:
                    first_time = file.tell() == 0
                    file.write(b".")
                time.sleep(100 * first_time)
        """,
    )
    runs, args = situation.outside / "runs", ("--timeout", "60", f"--writable={situation.outside}")
    with situation.project.start("score", "--jobs", "1", *args) as process:
        situation.wait_until(lambda: (runs.exists() and runs.stat().st_size) or process.poll() is not None)
        process.send_signal(signal.SIGKILL)
    assert rerun(situation, *args) == [("Killed", True), ("Survived", False), ("Survived", False)]


# What makes test_high strict, the files at first, and the files that are then written.
CHANGES = {
    "new_test_file": (strict_if("False"), {}, {"test_new.py": STRICT}),
    "new_doctest_file": (
        strict_if("False"), {}, {"test_new.txt": ">>> import calc\n>>> calc.high()\n21\n"}
    ),
    "new_conftest": (
        strict_if("'calc_strict' in dir(sys)"), {}, {"conftest.py": "import sys\nsys.calc_strict = 1"}
    ),
    "fixture_in_conftest": (
        strict_if("request.getfixturevalue('strict')"),
        {"conftest.py": "import pytest\n@pytest.fixture\ndef strict():\n    return 0"},
        {"conftest.py": "import pytest\n@pytest.fixture\ndef strict():\n    return 1"},
    ),
    "helper_imported_late": (
        strict_if("__import__('tests.helper').helper.STRICT"),
        {"tests/helper.py": "STRICT = 0"},
        {"tests/helper.py": "STRICT = 1"},
    ),
    "data_file": (strict_if("Path('d.json').read_text() == '1'"), {"d.json": "0"}, {"d.json": "1"}),
    "data_file_read_on_import": (
        strict_if("DATA == '1'", "DATA = Path('d.json').read_text()"), {"d.json": "0"}, {"d.json": "1"}
    ),
    "data_file_read_by_a_subprocess": (
        strict_if("subprocess.call([sys.executable, '-S', 'status.txt'])"),
        {"status.txt": "raise SystemExit(0)"},
        {"status.txt": "raise SystemExit(1)"},
    ),
    "database": (
        strict_if("sqlite3.connect('d.db').execute('pragma user_version').fetchone()[0]", "import sqlite3"),
        {"d.db": database(0)},
        {"d.db": database(1)},
    ),
    "file_that_appears": (strict_if("os.path.exists('d.json')"), {}, {"d.json": ""}),
    "file_found_by_a_pattern": (
        strict_if("glob.glob('cases/*.json')"), {"cases/notes": ""}, {"cases/d.json": ""}
    ),
    "file_outside_the_project": (
        strict_if("Path(os.environ['OUTSIDE'], 'd').read_text() == '1'"),
        {"../outside/d": "0"},
        {"../outside/d": "1"},
    ),
    "pytest_settings": (
        strict_if("True"),
        {"pytest.ini": "[pytest]\naddopts = -k 'not high'"},
        {"pytest.ini": "[pytest]\naddopts = -k 'not none'"},
    ),
    "pytest_settings_that_a_test_sees": (
        strict_if("request.config.getini('xfail_strict')"),
        {"pyproject.toml": "[tool.pytest.ini_options]\nxfail_strict = false"},
        {"pyproject.toml": "[tool.pytest.ini_options]\nxfail_strict = true"},
    ),
    "library": (
        strict_if("library.STRICT", "import library"),
        {"../outside/site-packages/library.py": "STRICT = 0"},
        {"../outside/site-packages/library.py": "STRICT = 1 + 0"},
    ),
    "library_that_only_the_mutant_imports": (
        strict_if("__import__('library').STRICT"),
        {"../outside/site-packages/library.py": "STRICT = 0"},
        {"../outside/site-packages/library.py": "STRICT = 1 + 0"},
    ),
    "new_package": (
        strict_if("importlib.util.find_spec('library')", "import importlib.util"),
        {},
        {"../outside/site-packages/library.py": ""},
    ),
    "earlier_test_now_leaves_state": (
        strict_if("hasattr(calc, 'strict')"),
        {"test_a.py": "import calc\n\ndef test_first():\n    pass\n"},
        {"test_a.py": "import calc\n\ndef test_first():\n    calc.strict = 1\n"},
    ),
}  # fmt: skip


@pytest.mark.parametrize("change", CHANGES)
def test_change_that_voids_a_survivor(situation, change):
    """Only the mutant gets as far as the condition, so the unmutated run does not show what it reads."""
    tests, before, after = CHANGES[change]
    (situation.outside / "site-packages").mkdir()
    situation.import_from(situation.outside / "site-packages")
    low, high = situation.write(tests=tests, files=before).statuses("score", "--source", "calc.py")
    assert (low, high) in (("Killed", "Survived"), ("Killed", "NoCoverage"))
    situation.project.write(after)
    assert situation.statuses("score", "--source", "calc.py") == AFTER


@pytest.mark.parametrize("command", ["check", "score"])
@pytest.mark.parametrize(
    ("old", "new"),
    [("== 11", "!= 10"), ("def test_low", "@pytest.mark.xfail\ndef test_low")],
    ids=["weakened", "marked_xfail"],
)
def test_change_that_voids_a_kill(situation, command, old, new):
    assert situation.write().name(11, 21).statuses(command) == BEFORE
    situation.edit("test_calc.py", old, new)
    assert situation.statuses(command) == ["Survived", "Survived"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("return False", "return True"), ("FLAG = False", "FLAG = True"), ("flag=False", "flag=True")],
    ids=["body", "constant", "default"],
)
def test_edit_to_source_that_only_the_mutant_runs(situation, old, new):
    other = """
        FLAG = False

        def inner():
            return False

        def strict(flag=False):
            return inner() or FLAG or flag  # pragma: no mutate
    """
    situation.write(tests=strict_if("other.strict()", "import other"), files={"other.py": other})
    assert situation.statuses("score")[:2] == BEFORE
    situation.edit("other.py", old, new)
    assert situation.statuses("score")[:2] == AFTER


def test_data_file_behind_a_link(situation):
    (situation.outside / "d").write_text("0")
    (situation.root / "link").symlink_to(situation.outside / "d")
    assert situation.write(tests=strict_if("Path('link').read_text() == '1'")).statuses("score") == BEFORE
    (situation.outside / "d").write_text("1")
    assert situation.statuses("score") == AFTER


def test_data_file_behind_a_linked_folder(situation):
    (situation.outside / "d").write_text("0")
    (situation.root / "link").symlink_to(situation.outside)
    assert situation.write(tests=strict_if("Path('link/d').read_text() == '1'")).statuses("score") == BEFORE
    (situation.outside / "d").write_text("1")
    assert situation.statuses("score") == AFTER


def test_new_test_that_makes_the_killer_lenient(situation):
    lenient = "def test_low():\n    assert calc.low() == 11 or hasattr(calc, 'lenient') and calc.high()"
    assert situation.write(tests=lenient).statuses("score")[0] == "Killed"
    situation.edit("test_calc.py", "def test_low", "def test_first():\n    calc.lenient = 1\n\ndef test_low")
    assert situation.statuses("score")[0] == "Survived"


@pytest.mark.parametrize(
    "condition", ["os.getenv('STRICT')", "'STRICT' in os.environ.copy()", "os.environb.get(b'STRICT')"]
)
def test_environment_variable(situation, condition):
    assert situation.write(tests=strict_if(condition)).statuses("score") == BEFORE
    situation.env["STRICT"] = "1"
    assert situation.statuses("score") == AFTER


def test_seed(situation):
    situation.env.pop("PYTHONHASHSEED", None)
    assert situation.write(tests=strict_if("sys.flags.hash_randomization")).statuses("score") == BEFORE
    assert situation.statuses("score", "--seed", "1") == AFTER


def test_arguments_for_pytest(situation):
    situation.write(files={"test_strict.py": STRICT})
    assert situation.statuses("score", "--", "-k", "not strict") == BEFORE
    assert situation.statuses("score") == AFTER


def test_edited_patch(situation):
    assert situation.write().name(21).statuses("check") == ["Survived"]
    situation.edit("mutants/to-22.patch", "return 22", "return -1")
    assert situation.statuses("check") == ["Killed"]


def flip_verdicts(file):
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("UPDATE entries SET value = CAST(replace(value, '\"missed\"', '\"caught\"') AS BLOB)")


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b"not a database" * 100),
        lambda file: file.write_bytes(file.read_bytes()[:5000]),
        flip_verdicts,
    ],
    ids=["garbage", "cut_short", "altered"],
)
def test_damaged_cache_is_rebuilt(situation, damage):
    assert situation.write().statuses("score") == BEFORE
    damage(situation.root / ".caughtby" / "cache.sqlite")
    assert rerun(situation)[1] == ("Survived", False)
    assert rerun(situation) == [("Killed", True), ("Survived", True)]


def test_no_cache_file_is_unpickled(situation):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(situation.outside / "unpickled"),)

    trap, scratch = pickle.dumps(Trap()), situation.root / ".caughtby"
    assert situation.write().statuses("score") == BEFORE
    with closing(sqlite3.connect(scratch / "cache.sqlite")) as db, db:
        for (key,) in db.execute("SELECT key FROM entries").fetchall():
            db.execute("REPLACE INTO entries VALUES (?, ?, ?)", (key, trap, digest(key, trap)))
    assert rerun(situation) == [("Killed", False), ("Survived", False)]
    for file in filter(Path.is_file, scratch.rglob("*")):
        file.write_bytes(trap)
    assert rerun(situation) == [("Killed", False), ("Survived", False)]
    assert not any(situation.outside.iterdir())


KNOBS = {
    "calc.py": """
        STEP = {step}  # pragma: no mutate

        def low():
            return 11

        def high(value=21):
            return value // STEP  # pragma: no mutate

        def both():
            return {combine}(low(), high(), 15)  # pragma: no mutate
    """,
    "conftest.py": """
        import pytest

        @pytest.fixture
        def slack():
            return {slack}
    """,
    "test_calc.py": """
        import calc

        def test_low(slack):
            assert calc.low() <= 11 + slack

        {mark}def test_high():
            assert calc.high() <= 21 // calc.STEP + int(open("margin").read())

        def test_both():
            assert calc.both() {check}
    """,
    "margin": "{margin}",
}
SETTINGS = {
    "step": [1, 3],
    "combine": ["max", "min"],
    "slack": [1, 0],
    "mark": ["", "@__import__('pytest').mark.skip\n        "],
    "check": ["", "not in (12, 22)"],
    "margin": [1, 0],
}


@settings(
    max_examples=3, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(edits=st.permutations(sorted(SETTINGS)))
def test_cached_results_equal_fresh_ones_after_random_edits(situation, edits):
    """The examples share a project, and so a cache that has seen more and more of its versions."""
    chosen = {knob: values[0] for knob, values in SETTINGS.items()}
    for knob in edits[:4]:
        chosen[knob] = SETTINGS[knob][1]
        situation.project.write({path: text.format(**chosen) for path, text in KNOBS.items()})
        assert situation.statuses("score") == situation.statuses("score", "--no-cache"), chosen
