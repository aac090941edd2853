"""`caughtby check` as a user runs it: the gate fails when it should."""

from xml.etree import ElementTree

import pytest

SOURCE = """
    def clamp(n):
        return min(n, 10)


    def double(n):
        return n * 2


    def unused():
        return 1
"""
TESTS = """
    import pytest
    from calc import clamp, double


    @pytest.mark.golden
    @pytest.mark.parametrize("n, expected", [(3, 3), (11, 10)], ids=["low", "a::b|c d"])
    def test_clamp(n, expected):
        assert clamp(n) == expected


    def test_double():
        assert double(2) == 4
"""


@pytest.fixture
def chapter(project):
    settings = '[tool.caughtby]\nsource = ["calc.py"]\n[tool.pytest.ini_options]\nmarkers = ["golden"]\n'
    project.write({"pyproject.toml": settings, "calc.py": SOURCE, "test_calc.py": TESTS})
    project.patch("s01-no-clamp", "calc.py", "min(n, 10)", "n", "Caught-by: test_clamp[a::b|c d]")
    return project.patch(
        "s02-crash", "calc.py", "n * 2", "n * None", "Title: Crashes\nCaught-by: test_double"
    )


def failure_of(done):
    assert done.returncode == 1, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1].startswith("FAILED: ")
    return " ".join(done.stdout.split())


def test_a_sound_chapter_passes_and_writes_every_report(chapter):
    files = ("--html", "out/r.html", "--junit", "out/r.xml", "--markdown", "out/r.md")
    report, done = chapter.report("check", "--audit", "all", *files)
    assert done.returncode == 0
    assert "  test_clamp    A   .\n  test_double   .   C\n" in done.stdout.replace("other\n", "")
    assert "Audit: 2 mutants re-judged by a fresh pytest, 0 disagreements." in done.stdout
    assert done.stdout.endswith("\nOK: 2 of 2 mutants caught, 2 claims proved.\n")
    assert [mutant["killedBy"] for mutant in report["files"]["calc.py"]["mutants"]] == [
        ["test_calc.py::test_clamp[a::b|c d]"],
        ["test_calc.py::test_double"],
    ]
    assert ElementTree.parse(chapter.root / "out/r.xml").getroot().get("failures") == "0"
    assert "| Crashes (`s02`) |  | **`test_double`** |" in (chapter.root / "out/r.md").read_text()
    assert "2 claims proved" in (chapter.root / "out/r.html").read_text(encoding="utf-8")


def test_a_gutted_test_fails_after_a_passing_run(chapter):
    assert chapter.run("check").returncode == 0
    chapter.write({"test_calc.py": TESTS.replace("assert clamp(n) == expected", "clamp(n)")})
    assert "s01-no-clamp: missed" in failure_of(chapter.run("check"))


def test_each_bad_patch_is_named_and_an_id_leaves_them_out(chapter):
    chapter.patch("s03-square", "calc.py", "n * 2", "n * n")
    chapter.patch("s04-unused", "calc.py", "return 1", "return 2")
    chapter.patch("s05-syntax", "calc.py", "n * 2", "n *")
    chapter.patch("s06-boast", "calc.py", "n * 2", "n * 3", "Caught-by: test_clamp, test_doubel")
    told = failure_of(chapter.run("check"))
    assert "s03-square: missed" in told
    assert "s04-unused: unreached" in told
    assert "s05-syntax: broken" in told
    assert "s06-boast: false claim: test_clamp does not catch it" in told
    assert "Did you mean test_double?" in told
    assert chapter.run("check", "s02").stdout.endswith("OK: 1 of 1 mutant caught, 1 claim proved.\n")


def test_a_required_kind(chapter):
    told = failure_of(chapter.run("check", "--require-kinds", "golden"))
    assert "s02-crash: no golden test catches it" in told
    assert "1 problem." in told


def test_a_broken_reference_cannot_be_judged(chapter):
    chapter.write({"calc.py": SOURCE.replace("n * 2", "n * 2 + 1")})
    done = chapter.run("check", "--json", "r.json")
    assert (done.returncode, done.stdout) == (3, "")
    assert "test_double" in done.stderr
    assert not (chapter.root / "r.json").exists()


def test_no_mutants_cannot_be_judged(chapter):
    done = chapter.run("check", "--mutants", "elsewhere")
    assert done.returncode == 3
    assert "no named mutants in elsewhere" in done.stderr


def test_seeds_expose_a_lucky_claim(chapter):
    lucky = """
        import os
        from calc import double

        def test_lucky():
            n = 2 + int(os.environ["PYTHONHASHSEED"]) % 2
            assert double(n) == n + n
    """
    chapter.env.pop("PYTHONHASHSEED", None)  # tox sets it, and a value from outside is left alone
    chapter.write({"test_lucky.py": lucky}).patch("s03", "calc.py", "n * 2", "n * n", "Caught-by: test_lucky")
    assert chapter.run("check", "s03", "--seed", "1").returncode == 0
    told = failure_of(chapter.run("check", "s03", "--seed", "1", "--seeds", "3"))
    assert "test_lucky does not catch it. This happens on 1 of 3 seeds, first with --seed 2." in told
    assert "test_lucky: 2/3 s03" in told


def test_merged_shards_print_what_one_run_prints(chapter):
    chapter.patch("s03-square", "calc.py", "n * 2", "n * n")
    whole = chapter.run("check")
    shards = [chapter.run("check", "--shard", f"{k}/4", "--json", f"../{k}.json") for k in (1, 2, 3, 4)]
    assert [shard.returncode for shard in shards] == [0, 0, 1, 0]
    merged = chapter.run("merge", "../4.json", "../2.json", "../3.json", "../1.json")
    assert (merged.returncode, merged.stdout) == (1, whole.stdout)


def test_a_report_that_cannot_be_written_does_not_lose_the_result(chapter):
    done = chapter.run("check", "--json", "calc.py/r.json")
    assert done.returncode == 2
    assert "OK: 2 of 2" in done.stdout
    assert "Cannot write" in done.stderr
