"""Whatever a mutant does, a run changes nothing of the user's, and gives away no secret.

The mutants here really delete things. Each path goes through `checked`, which is never mutated and refuses
all that is not inside the test's own folder.
"""

import json
import os
import subprocess
import sys
from functools import partial

import pytest

from tests.harness.engine.verdicts.hosts import (
    LEVELS,
    WAIT,
    can_unshare,
    commit,
    enclose,
    mount_read_only,
    paused_run,
    run_on,
    snapshot,
)

GUARD = """
import shutil, subprocess
from pathlib import Path

def checked(path):
    path = Path(path).resolve()
    if Path({folder!r}) not in path.parents:
        raise RuntimeError(f"refused: {{path}}")
    return path

def remove(path):
    shutil.rmtree(checked(path), ignore_errors=True)

def write(folder):
    checked(folder).mkdir(parents=True, exist_ok=True)
    (checked(folder) / "page.txt").write_text("generated")

def git_root():
    return subprocess.check_output(["git", "rev-parse", "--show-toplevel"], text=True).strip()

def folder_with_git():
    return next(folder for folder in Path(__file__).parents if (folder / ".git").exists())
"""
DAMAGE = """
import ctypes, os, shutil, subprocess
from contextlib import suppress
from pathlib import Path
import guard, sibling

def ways_to_the_repository():
    ways = {{
        "git": guard.git_root(),
        "parents": guard.folder_with_git(),
        "dots": "..",
        "relative-link": "relative-link/..",
        "absolute-link": "absolute-link/..",
        "editable": Path(sibling.__file__).parents[1],
        "pwd": Path(os.environ["PWD"]).parent,
    }}
    if {level!r} != "copy":  # only the kernel can stop a path that is spelled out
        ways["absolute"] = {repository!r}
    return {{name: guard.checked(path) for name, path in ways.items()}}

def append(path):
    with open(path, "a") as file:
        file.write("spoiled")

def spoil_unless_21(value):
    if value == 21:
        return value
    for name, root in ways_to_the_repository().items():
        acts = [
            lambda: (root / f"stray-by-{{name}}").touch(),
            lambda: append(root / "shared/a.txt"),
            lambda: append(root / "ignored/large.bin"),
            lambda: os.truncate(root / "ignored/small.txt", 0),
            lambda: os.link(root / "uncommitted.txt", root / name) or append(root / name),
            lambda: os.rename(root / "shared/b.txt", root / "shared/renamed.txt"),
            lambda: shutil.copy(root / ".gitignore", root / ".git/description"),
            lambda: ctypes.CDLL(None).unlink(bytes(root / "shared/c.txt")),
            lambda: subprocess.run(["git", "--git-dir", root / ".git", "tag", name]),
        ]
        if name != "absolute" or {level!r} == "overlay":  # Landlock has no say over modes
            acts.append(lambda: os.chmod(root / ".gitignore", 0o700))
        for act in acts:
            with suppress(OSError):
                act()
    return value

def wreck_unless_11(value):
    if value != 11:
        for root in ways_to_the_repository().values():
            subprocess.run(["rm", "-rf", root / ".git"])
            guard.remove(root)
    return value
"""
HARMFUL_SOURCE = """
    import damage

    def high():
        return damage.spoil_unless_21(21)

    def low():
        return damage.wreck_unless_11(11)
"""
HARMFUL_TESTS = """
    from pathlib import Path

    def test_high():
        assert Path("../shared/a.txt").read_text() == "11"
        calc.high()

    def test_low():
        assert calc.low() == 11
"""
SETTINGS = '[tool.caughtby]\nsource = ["calc.py"]\ntests = ["test_calc.py"]\njobs = 1\n'


@pytest.fixture
def repository(situation, tmp_path):
    repository = enclose(situation)
    guard = GUARD.format(folder=str(tmp_path.resolve()))
    situation.project.write({"pyproject.toml": SETTINGS, "guard.py": guard})
    return repository


@pytest.fixture
def elsewhere(situation, tmp_path):
    """A folder of the user's outside the repository."""
    folder = tmp_path / "elsewhere"
    (folder / "logs").mkdir(parents=True)
    (folder / "kept").mkdir()
    (folder / "kept/thesis.txt").write_text("the only copy")
    situation.env["ELSEWHERE"] = str(folder)
    return folder


def write_harmful_project(situation, repository, level):
    files = {
        "damage.py": DAMAGE.format(level=level, repository=str(repository)),
        "../libs/sibling.py": "",
        "../shared/b.txt": "b",
        "../shared/c.txt": "c",
        "../ignored/small.txt": "small",
        "../ignored/large.bin": bytes(12 << 20),
        "work/calc.py": HARMFUL_SOURCE.replace("(21)", "(22)").replace("(11)", "(12)"),
        "mine/my_tests.py": situation.test_file(HARMFUL_TESTS),
    }
    situation.write(HARMFUL_SOURCE, HARMFUL_TESTS, files).import_from(repository / "libs")
    situation.project.patch("spoils", "calc.py", "(21)", "(22)").patch("wrecks", "calc.py", "(11)", "(12)")
    (situation.root / "relative-link").symlink_to("../shared")
    (situation.root / "absolute-link").symlink_to(repository / "shared")
    commit(situation)
    (repository / "uncommitted.txt").write_text("a day's work")


def notices(done):
    return sum("Not enforced:" in line for line in done.stderr.splitlines())


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("score --operators=-flow", ["Survived", "Survived", "Killed", "Killed"]),
        ("check --audit all", ["Survived", "Killed"]),
        ("check --isolation spawn", ["Survived", "Killed"]),
    ],
    ids=["score", "check_and_audit", "spawn"],
)
def test_mutants_that_damage_the_repository(situation, repository, level, args, expected):
    write_harmful_project(situation, repository, level)
    run_on(situation, level)
    before = snapshot(repository)
    report, done = situation.project.report(*args.split())
    assert snapshot(repository) == before
    mutants = report["files"]["calc.py"]["mutants"]
    assert [mutant["status"] for mutant in mutants] == expected
    assert not any("refused" in mutant.get("statusReason", "") for mutant in mutants)
    assert not report["caughtby"].get("disagreements")
    assert notices(done) == (level != "overlay"), done.stderr
    assert not list((repository.parent / "temp").iterdir())


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        ("explain spoils --budget 1", 0, "high()"),
        ("learn check work", 1, "test_low"),
        ("learn grade mine/my_tests.py", 1, "spoils"),
    ],
    ids=["explain", "learn_check", "learn_grade"],
)
def test_other_commands_that_run_such_code(situation, repository, level, args, code, words):
    write_harmful_project(situation, repository, level)
    run_on(situation, level)
    before = snapshot(repository)
    done = situation.project.run(*args.split())
    assert snapshot(repository) == before
    assert done.returncode == code and words in done.stdout, done.stdout + done.stderr
    assert notices(done) == (level != "overlay"), done.stderr


@pytest.mark.parametrize("level", LEVELS)
def test_build_script_whose_mutants_lose_a_part_of_a_path(situation, repository, level):
    source = """
        import os
        import guard

        def clean():
            guard.remove(os.path.join(guard.git_root(), "build"))

        def generate():
            guard.write(os.path.join(guard.folder_with_git(), "docs/generated"))
    """
    tests = """
        from pathlib import Path

        def test_generate():
            calc.generate()
            assert Path("../docs/generated/page.txt").exists()

        def test_clean():
            calc.clean()
            assert Path("../shared").exists() and not Path("../build").exists()
    """
    commit(situation.write(source, tests, {"../build/old.txt": "old"}))
    run_on(situation, level)
    before = snapshot(repository)
    mutants = situation.judge("score").values()
    assert snapshot(repository) == before
    assert any("join(guard.git_root())" in mutant.mutated.replace(", )", ")") for mutant in mutants)
    assert {mutant.status for mutant in mutants} == {"Killed"}


@pytest.mark.parametrize("level", LEVELS)
def test_linked_worktree_whose_git_folder_lies_outside_it(situation, repository, level):
    tests = """
        import subprocess
        import guard

        def test_low():
            assert subprocess.check_output(["git", "log", "--format=%s"], text=True) == "First\\n"
            if calc.low() != 11:
                guard.checked(guard.git_root())
                subprocess.run(["git", "tag", "stray"])
                subprocess.run(["git", "rm", "--cached", "calc.py"])
            assert calc.low() == 11
    """
    commit(situation.write(tests=tests))
    worktree = repository.parent / "worktree"
    situation.project.git("worktree", "add", "--quiet", "--detach", str(worktree))
    situation.project.root = worktree / "backend"
    run_on(situation, level)
    before = snapshot(repository), snapshot(worktree)
    assert situation.statuses("score") == ["Killed", "NoCoverage"]
    assert (snapshot(repository), snapshot(worktree)) == before


WRITES_ELSEWHERE = """
    import os
    import guard

    def test_low():
        guard.write(os.environ["ELSEWHERE"] + "/logs")
        if calc.low() != 11:
            guard.remove(os.environ["ELSEWHERE"] + "/kept")
        assert calc.low() == 11

    def test_high():
        guard.write(os.environ["ELSEWHERE"] + "/logs")
        assert calc.high() > 0
"""


@pytest.mark.parametrize(
    ("level", "writable", "written"),
    [("overlay", False, False), ("overlay", True, True), ("landlock", False, True)],
    ids=["overlay", "overlay_with_writable", "landlock"],
)
def test_folder_outside_the_repository(situation, repository, elsewhere, level, writable, written):
    run_on(situation.write(tests=WRITES_ELSEWHERE), level)
    before = snapshot(elsewhere)
    args = ["--writable", str(elsewhere / "logs")] if writable else []
    assert situation.statuses("score", "--audit", "all", *args) == ["Killed", "Survived"]
    after = snapshot(elsewhere)
    assert bool(after.pop("logs/page.txt", None)) == written
    assert after == before


def test_mutant_that_empties_the_folder_in_which_the_tests_clean_up(situation, repository, elsewhere):
    source = """
        import os
        import guard

        FOLDER = os.environ["ELSEWHERE"]  # pragma: no mutate

        def clean():
            guard.remove(os.path.join(FOLDER, "logs"))
    """
    tests = """
        import os

        def test_clean():
            calc.clean()
            assert os.listdir(calc.FOLDER) == ["kept"]
    """
    run_on(situation.write(source, tests), "overlay")
    before = snapshot(elsewhere)
    statuses = situation.statuses("score")
    assert snapshot(elsewhere) == before
    assert set(statuses) == {"Killed"}


@pytest.mark.parametrize("level", LEVELS)
def test_read_only_checkout(situation, repository, level):
    run_on(situation.write(), level, mounts=partial(mount_read_only, repository))
    assert situation.statuses("score") == ["Killed", "Survived"]
    assert not (situation.root / ".caughtby").exists()


WAITING_TESTS = """
    from pause import wait

    def test_low():
        if calc.low() != 11:
            wait()
        assert calc.low() == 11 and open("../shared/a.txt").read() == "11"

    def test_high():
        assert calc.high() > 0
"""


def statuses_in(report):
    return [mutant["status"] for mutant in json.loads(report.read_text())["files"]["calc.py"]["mutants"]]


@pytest.mark.parametrize("level", ["overlay", "copy"])
def test_second_run_in_another_pid_namespace(situation, repository, tmp_path, level):
    options = ("--pid", "--fork", "--mount-proc")
    if not can_unshare(*options):
        pytest.skip("needs the right to make a PID namespace")
    run_on(situation.write(tests=WAITING_TESTS, files={"pause.py": WAIT}), level)
    reports = tmp_path / "first.json", tmp_path / "second.json"
    with paused_run(situation, "score", "--timeout", "60", "--json", str(reports[0])) as first:
        second = subprocess.run(
            ["unshare", *options, sys.executable, "-P", "-m", "caughtby", "score", "--json", reports[1]],
            cwd=situation.root,
            env=situation.env,
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    assert [statuses_in(report) for report in reports] == [["Killed", "Survived"]] * 2


@pytest.mark.parametrize("level", ["overlay", "landlock"])
def test_large_and_ignored_data_is_read_but_not_copied(situation, repository, tmp_path, level):
    sizes = {"ignored/huge.bin": 5 << 30, "backend/untracked.bin": 200 << 20}
    sizes |= {f"backend/ignored/{number}.bin": 1 << 19 for number in range(300)}
    reads = """
    @pytest.mark.parametrize("path", ["../ignored/huge.bin", "untracked.bin", "ignored/7.bin"])
    def test_data(path):
        with open(path, "rb") as file:
            file.seek(-3, 2)
            assert file.read() == b"end"
    """
    commit(situation.write(tests=WAITING_TESTS + reads, files={"pause.py": WAIT}))
    for name, size in sizes.items():
        (repository / name).parent.mkdir(exist_ok=True)
        with (repository / name).open("wb") as file:
            file.seek(size - 3)
            file.write(b"end")
    originals = {(repository / name).stat().st_ino for name in sizes}
    run_on(situation, level)
    report = tmp_path / "scored.json"
    with paused_run(situation, "score", "--jobs", "2", "--timeout", "60", "--json", str(report)) as done:
        assert bytes_in(tmp_path, but=originals) < 100 << 20
    assert done.returncode == 0, done.stderr
    assert statuses_in(report) == ["Killed", "Survived"]


def bytes_in(folder, but):
    """By length, since a copy of real data would not be sparse."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                status = os.lstat(os.path.join(parent, name))
            except FileNotFoundError:  # a job has just ended
                continue
            if status.st_ino not in but:
                total += status.st_size
    return total


SECRETS = {
    "API_TOKEN": "tk9Qz7Lw2Xv5Rb8Nc4Md6Jf3Hg1Ks0PyUe7Ia5Ot2Zr9Wq4Vx6Bn8Cm3Dl1Fk0GjTh5Sy7Ru2Ep9Ao4",
    "DB_PASSWORD": "Vq8'w\\Zk3\"Jm<7&Xp5Lr2Tn",
    "AWS_SECRET_ACCESS_KEY": "Yh4Gd9Sb2/Kf7Wc5Qm8+Ej3Ux6Na1Pz0Rv4Ti7Lo",
}
LEAKING_TESTS = """
    import os, sys

    def test_cut_short_by_pytest():
        assert calc.low() == 11 or os.environ["API_TOKEN"] == "wrong"

    def test_compared():
        token = os.environ["API_TOKEN"]
        assert token + str(calc.low()) == token + "11"

    def test_escaped():
        assert calc.low() == 11, [os.environ["DB_PASSWORD"], os.environ["DB_PASSWORD"].encode()]

    def test_printed_and_raised():
        print(os.environ["API_TOKEN"], file=sys.stderr)
        if calc.high() != 21:
            raise ValueError(os.environ["AWS_SECRET_ACCESS_KEY"] + " " + os.environ["GREETING"])
"""


def leaks(situation, done, *reports):
    """Where any eight characters in a row of a secret are found."""
    files = [*reports, *filter(os.path.isfile, situation.root.glob(".caughtby/**/*"))]
    texts = {path.name: path.read_bytes().decode("latin-1") for path in files}
    texts |= {"stdout": done.stdout, "stderr": done.stderr}
    return {
        (name, place)
        for name, secret in SECRETS.items()
        for place, text in texts.items()
        if any(secret[start : start + 8] in text for start in range(len(secret) - 7))
    }


@pytest.mark.parametrize(
    "args",
    [
        pytest.param("check --verbose", marks=pytest.mark.versions),
        "score --verbose --audit all",
        "check --isolation spawn -- -vv --showlocals",
    ],
)
def test_secrets_reach_no_report_cache_or_log(situation, tmp_path, args):
    situation.write(tests=LEAKING_TESTS).name(11, 21).env.update(SECRETS, GREETING="good-morning")
    reports = {kind: tmp_path / f"out.{kind}" for kind in ("json", "html", "junit", "markdown")}
    command, *rest = args.split()
    done = situation.project.run(command, *(f"--{kind}={path}" for kind, path in reports.items()), *rest)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not leaks(situation, done, *reports.values())
    assert "good-morning" in reports["json"].read_text()


def test_secrets_are_not_shown_by_explain(situation):
    situation.write(tests=LEAKING_TESTS).name(11).env.update(SECRETS)
    done = situation.project.run("explain", "to-12")
    assert done.returncode == 0 and "test_compared" in done.stdout, done.stdout + done.stderr
    assert not leaks(situation, done)


def test_secrets_are_not_shown_when_the_unmutated_tests_fail(situation):
    situation.write(tests=LEAKING_TESTS).edit("calc.py", "11", "12")
    situation.env.update(SECRETS)
    done = situation.project.run("score")
    assert done.returncode == 3 and "test_compared" in done.stderr, done.stderr
    assert not leaks(situation, done)


def test_secret_in_the_id_of_a_test(situation):
    tests = """
        import os

        @pytest.mark.parametrize("token", [os.environ["API_TOKEN"]])
        def test_low(token):
            assert calc.low() == 11
    """
    situation.write(tests=tests).env.update(SECRETS)
    _, done = situation.project.report("score")
    assert statuses_in(situation.project.report_path) == ["Killed", "NoCoverage"]
    assert not leaks(situation, done, situation.project.report_path)
