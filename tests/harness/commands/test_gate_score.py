"""`caughtby score` and `merge` as a user runs them."""

import re
import shutil

import pytest

SOURCE = "def add(a, b):\n    return a + b\n\n\ndef is_big(n):\n    return n > 10\n"
TESTS = """
    from calc import add, is_big


    def test_add():
        assert add(1, 2) == 3


    def test_is_big():
        assert is_big(12) and not is_big(10)
"""
UNTESTED = "\n\ndef less(a):\n    return a\n"


@pytest.fixture
def calc(project):
    """One mutant survives: n > 11."""
    settings = '[tool.caughtby]\nsource = ["calc.py"]\n'
    return project.write({"pyproject.toml": settings, "calc.py": SOURCE, "test_calc.py": TESTS})


def survivors(done):
    return re.findall(r"^  \S+:\d+: (?:missed|unreached)  (\S+)$", done.stdout, re.MULTILINE)


def test_survivors_print_as_diffs_and_fail_only_under_a_threshold(calc):
    done = calc.run("score")
    assert done.returncode == 0
    assert done.stdout.startswith(
        "calc.py:is_big: 1 of 3 mutants survived\n"
        f"  calc.py:6: missed  {survivors(done)[0]}\n    - return n > 10\n    + return n > 11\n\n"
    )
    assert calc.run("score", "--fail-under", "100").returncode == 1
    calc.write({"test_calc.py": TESTS.replace("is_big(12)", "is_big(11)")})
    assert calc.run("score", "--fail-under", "100").returncode == 0


def test_a_source_with_nothing_to_mutate_cannot_be_judged(calc):
    calc.write({"empty.py": '"""Nothing."""\n'})
    done = calc.run("score", "--source", "empty.py")
    assert done.returncode == 3
    assert "nothing to mutate in empty.py" in done.stderr


def test_accepted_entries_and_which_of_them_are_stale(calc):
    [survivor] = survivors(calc.run("score"))
    entries = [survivor, "calc.py:add:000000", "removed.py:f:000000", "other.py:f:000000"]
    accepted = "[accepted]\n" + "".join(f'"{entry}" = "no caller can tell"\n' for entry in entries)
    calc.write({"caughtby-accepted.toml": accepted, "other.py": "def f():\n    return 1\n"})
    report, done = calc.report("score", "--fail-under", "100")
    assert done.returncode == 0
    [ignored] = (mutant for mutant in report["files"]["calc.py"]["mutants"] if mutant["id"] == survivor)
    assert (ignored["status"], ignored["statusReason"]) == ("Ignored", "no caller can tell")
    assert re.findall(r"Stale entry in \S+ (\S+)", done.stdout) == entries[1:3]


def test_a_baseline_fails_on_new_survivors_only(calc):
    baseline = ("--baseline", "known.toml")
    assert calc.run("score", *baseline).returncode == 2
    assert calc.run("score", *baseline, "--update-baseline").returncode == 0
    calc.write({"calc.py": f"# moved down\n\n{SOURCE}"})
    done = calc.run("score", *baseline)
    assert (done.returncode, survivors(done)) == (0, [])
    calc.write({"calc.py": SOURCE + UNTESTED})
    done = calc.run("score", *baseline)
    assert done.returncode == 1
    assert {survivor.split(":")[1] for survivor in survivors(done)} == {"less"}


def test_updating_does_not_overwrite_a_file_that_is_no_baseline(calc):
    before = (calc.root / "pyproject.toml").read_bytes()
    assert calc.run("score", "--baseline", "pyproject.toml", "--update-baseline").returncode == 2
    assert (calc.root / "pyproject.toml").read_bytes() == before


def test_since_judges_the_change_and_keeps_the_rest_of_the_baseline(calc):
    [old] = survivors(calc.run("score"))
    calc.run("score", "--baseline", "known.toml", "--update-baseline")
    calc.git("init")
    calc.git("add", ".")
    calc.git("commit", "-m", "start")
    since = ("score", "--since", "HEAD", "--fail-under", "100")
    calc.write({"calc.py": f"# a comment\n{SOURCE}"})
    done = calc.run(*since, "--baseline", "known.toml")
    assert (done.returncode, done.stdout) == (0, "OK: nothing to mutate in the lines changed since HEAD.\n")

    calc.write({"calc.py": SOURCE + UNTESTED})
    done = calc.run(*since)
    assert done.returncode == 1
    assert {survivor.split(":")[1] for survivor in survivors(done)} == {"less"}
    calc.run(*since, "--baseline", "known.toml", "--update-baseline")
    assert re.findall('"(.*)"', (calc.root / "known.toml").read_text()) == sorted([old, *survivors(done)])


def test_shards_from_different_folders_merge_to_the_unsharded_run(calc, tmp_path):
    shutil.copytree(calc.root, tmp_path / "another runner")
    whole = calc.run("score", "--fail-under", "100")
    for number, folder in ((1, "."), (2, "../another runner")):
        flags = ("--fail-under", "100", "--shard", f"{number}/2", "--json", f"../{number}.json")
        assert calc.run("score", *flags, cwd=folder).returncode == 0
    merge = ("merge", "../1.json", "../2.json")
    merged = calc.run(*merge)
    assert (merged.returncode, merged.stdout) == (1, whole.stdout)
    assert (
        calc.run(*merge, "--fail-under", "0", "--baseline", "known.toml", "--update-baseline").returncode == 0
    )
    assert re.findall('"(.*)"', (calc.root / "known.toml").read_text()) == survivors(whole)


@pytest.mark.parametrize(
    ("file", "text", "what"),
    [
        ("calc.py", f"{SOURCE}# edited\n", "source"),
        ("test_calc.py", TESTS.replace("is_big(12)", "is_big(11)"), "tests"),
        ("conftest.py", "# new\n", "tests"),
    ],
    ids=["source", "test", "conftest"],
)
def test_shards_from_before_and_after_an_edit_do_not_merge(calc, file, text, what):
    calc.run("score", "--shard", "1/2", "--json", "../1.json")
    calc.write({file: text}).run("score", "--shard", "2/2", "--json", "../2.json")
    refused = calc.run("merge", "../1.json", "../2.json")
    assert refused.returncode == 2
    assert f"differ in their {what}" in refused.stderr


def test_github_gets_annotations_and_a_summary(calc, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("Earlier.\n")
    calc.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    lines = calc.run("score", "--fail-under", "100").stdout.splitlines()
    assert lines[0].startswith("::error title=caughtby%3A low score::")
    assert lines[1].startswith("::warning file=calc.py,line=6,")
    assert lines[-1] == f"::{lines[2].removeprefix('::stop-commands::')}::"
    assert summary.read_text().startswith("Earlier.\n# Mutation score\n\nFAILED: ")
