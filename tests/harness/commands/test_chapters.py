"""Several chapters, declared by one pattern. Their modules, tests and mutants all have the same names."""

import signal
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from caughtby.commands.chapters.declared import find_chapters
from caughtby.commands.chapters.needs import Needs
from caughtby.mutants.named.load import load_named
from caughtby.project.settings import load_settings

SETTINGS = """
    [tool.caughtby]
    source = ["book/{chapter}/code"]
    tests = ["book/{chapter}/tests"]
    mutants = "book/{chapter}/mutants"
    pythonpath = ["book/{chapter}/code", "."]
    """
NAMES = ["one", "three", "two"]


@pytest.fixture
def book(project):
    project.write({"pyproject.toml": SETTINGS, "README.md": "", "data/shared.csv": ""})
    for number, name in enumerate(NAMES):
        test = f"from unit import value\n\ndef test_value():\n    assert value() == {number}\n"
        code = f"def value():\n    return {number}\n"
        project.write({f"book/{name}/code/unit.py": code, f"book/{name}/tests/test_unit.py": test})
        patch = f"../book/{name}/mutants/s01"
        project.patch(patch, f"book/{name}/code/unit.py", str(number), "9", "Caught-by: test_value")
    return project


def needs_of(book):
    settings = load_settings({}, book.root)
    chapters = find_chapters(settings)
    return Needs(settings, chapters, {name: load_named(chapter) for name, chapter in chapters.items()})


def statuses(report):
    return {mutant["id"]: mutant["status"] for file in report["files"].values() for mutant in file["mutants"]}


def test_shards_of_chapters_merge_into_the_whole(book, tmp_path):
    whole, done = book.report("check")
    assert statuses(whole) == {f"{name}/s01": "Killed" for name in NAMES}
    assert done.stdout.splitlines()[0] == "one    ok      1 of 1 caught"
    files = [str(tmp_path / f"{number}.json") for number in (1, 2)]
    for number, file in enumerate(files, 1):
        assert book.run("check", "--shard", f"{number}/2", "--json", file).returncode == 0
    merged, after = book.report("merge", *files)
    assert (statuses(merged), after.stdout) == (statuses(whole), done.stdout)


def test_a_chapter_answers_only_for_itself(book):
    book.write(
        {
            "book/one/tests/test_unit.py": "from unit import value\ndef test_b(): assert not value()\n",
            "book/two/tests/test_unit.py": "def test_value():\n    assert False\n",
        }
    )
    report, done = book.report("check")
    problems = {problem["mutant"]: problem["kind"] for problem in report["caughtby"]["problems"]}
    assert problems == {"one/s01": "unknown test", "two/s01": "undecided"}
    assert done.returncode == 1 and "Chapter two:" in done.stdout
    assert book.run("check", "two").returncode == 3


def test_chapters_with_pytest_settings_of_their_own_stay_apart(book):
    book.write({f"book/{name}/pytest.ini": "[pytest]\n" for name in NAMES})
    report, done = book.report("check", "one/s0", "two")
    killers = [mutant["killedBy"] for file in report["files"].values() for mutant in file["mutants"]]
    assert killers == [[f"book/{name}/tests/test_unit.py::test_value"] for name in ("one", "two")]
    assert done.returncode == 0


def test_since_runs_the_changed_chapters(book):
    book.git("init")
    book.git("add", ".")
    book.git("commit", "-m", "Start")
    assert book.run("check", "--since", "HEAD").stdout == "OK: no chapter has changed since HEAD.\n"
    book.patch("../book/two/mutants/s02", "book/two/code/unit.py", "2", "8")
    assert list(statuses(book.report("check", "--since", "HEAD")[0])) == ["two/s01", "two/s02"]


@pytest.mark.parametrize(
    ("changed", "affected"),
    [
        ("README.md", []),
        ("data/shared.csv", NAMES),
        ("pyproject.toml", NAMES),
        ("book/one/code/unit.py", ["one", "two"]),
        ("book/one/tests/test_unit.py", ["one"]),
        ("book/three/mutants/removed.patch", ["three"]),
        ("book/three/code/removed.py", NAMES),
    ],
)
def test_a_change_affects_the_chapters_that_may_use_it(book, changed, affected):
    needs = needs_of(book.write({"book/two/code/more.py": "import book.one.code.unit\n"}))
    assert [name for name in NAMES if needs.affected(name, {changed})] == affected


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_no_process_outlives_an_interrupted_course(book, tmp_path, name):
    started = tmp_path / "outside/started"
    started.parent.mkdir()
    (tmp_path / "temp").mkdir()
    book.env["TMPDIR"] = str(tmp_path / "temp")
    hangs = f"import time, unit\ndef test_value():\n    open({str(started)!r}, 'w')\n    time.sleep(200)\n"
    book.write({f"book/{chapter}/tests/test_unit.py": hangs for chapter in NAMES})
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # background jobs ignore it
    with book.start("check", "--jobs", "2", f"--writable={started.parent}", preexec_fn=heed) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.05)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, name))
        _, errors = process.communicate(timeout=60)

    def alive(member):
        with suppress(psutil.NoSuchProcess):
            return member.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while any(map(alive, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert family and not any(map(alive, family))
    assert "Traceback" not in errors and not list(tmp_path.glob("temp/caughtby-*"))
