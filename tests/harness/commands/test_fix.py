"""`check --fix` and `add --revert`, on a repository."""

import os
import re

import pytest

from caughtby.commands import add
from caughtby.commands.fix import check_fix, read_fix
from caughtby.model.errors import CannotJudge, UsageError
from caughtby.mutants.named.load import load_named
from caughtby.project.settings import load_settings

BUGGY = """\
def pages(items, size):
    count = len(items)
    pages = count // size
    return pages


def title(text):
    return text.upper()
"""
FIXED = "import math\n" + BUGGY.replace("count // size", "math.ceil(count / size)")
TESTS = """
    from pkg.book import pages, title

    def test_a_part_of_a_page():
        assert pages("abc", 2) == 2

    def test_title():
        assert title("a") == "A"
    """


@pytest.fixture
def repo(project):
    settings = '[tool.caughtby]\nsource = ["pkg"]\npythonpath = ["."]\njobs = 1\n'
    project.write({"pyproject.toml": settings, "pkg/__init__.py": "", "pkg/book.py": BUGGY})
    project.git("init", "-b", "main")
    return commit(project, "Start")


def commit(repo, subject, **texts):
    repo.write({f"pkg/{name}.py": text for name, text in texts.items()})
    repo.git("add", ".")
    repo.git("commit", "-m", subject)
    return repo


def settings(repo, **flags):
    return load_settings(flags, repo.root)


def undone(repo, ref="HEAD", **flags):
    return [
        {edit.file.path: edit.file.encode(edit.mutated) for edit in mutant.edits}
        for mutant in read_fix(settings(repo, **flags), ref).mutants
    ]


def state(repo):
    files = (path for path in repo.root.rglob("*") if path.is_file() and ".caughtby" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_a_fix_is_proved_hunk_by_hunk_and_nothing_is_touched(repo):
    repo.write({"pkg/book.py": FIXED, "tests/test_book.py": TESTS}).git("add", "pkg")
    repo.write({"pkg/book.py": FIXED.replace("text.upper", "str(text).upper")})
    os.utime(repo.root / "pkg/__init__.py", (1, 1))  # git would like to note this in its index
    before = state(repo)
    report, done = repo.report("check", "--fix", "HEAD", "--audit", "2")
    assert state(repo) == before
    assert (done.returncode, report["caughtby"]["audited"], report["caughtby"]["disagreements"]) == (1, 2, 0)
    pinning = ["tests/test_book.py::test_a_part_of_a_page"]
    assert {m["description"]: m.get("killedBy") for m in report["files"]["pkg/book.py"]["mutants"]} == {
        "the whole fix": pinning,
        "pkg/book.py:4 in pages, with line 1": pinning,
        "pkg/book.py:9 in title": None,
    }

    [command] = re.findall(r"caughtby (accept .*) TEXT", done.stdout)
    assert repo.run(*command.split(), "it is always given text").returncode == 0
    repo.write({"pkg/book.py": "# Books.\n" + (repo.root / "pkg/book.py").read_text()})
    done = repo.run("check", "--fix", "HEAD")
    assert done.returncode == 0 and "it is always given text" in done.stdout


def test_a_test_of_the_helper_does_not_pin_the_call(repo):
    fixed = BUGGY.replace("count // size", "up(count, size)") + "\n\ndef up(a, b):\n    return -(-a // b)\n"
    tests = "from pkg.book import pages, up\n\ndef test_up():\n    assert up(3, 2) == pages('abcd', 2)\n"
    done = repo.write({"pkg/book.py": fixed, "tests/test_book.py": tests}).run("check", "--fix", "HEAD")
    assert done.returncode == 1 and "FAILED: 0 of 1 hunk pinned" in done.stdout


def test_a_hunk_chosen_by_its_id_is_not_pinned_by_an_import_that_only_it_breaks(repo):
    commit(repo, "Sizes", sizes="SIZES = [1]\nLAST = SIZES[0]\n")
    tests = "from pkg.sizes import LAST\n\ndef test_last():\n    assert LAST == 2\n"
    repo.write({"pkg/sizes.py": "SIZES = [1, 2]\nLAST = SIZES[1]\n", "tests/test_sizes.py": tests})
    _, first, _ = read_fix(settings(repo), "HEAD").mutants
    done = repo.run("check", "--fix", "HEAD", first.id[-6:])
    assert done.returncode == 1 and "IndexError" in done.stdout and "0 of 1 hunk pinned" in done.stdout


def test_the_fix_is_what_this_branch_has_changed(repo):
    repo.git("branch", "topic")
    commit(repo, "Elsewhere", other="X = 1\n").git("switch", "topic")
    commit(repo, "Round up", book=FIXED)
    assert undone(repo, "main") == [{"pkg/book.py": BUGGY.encode()}]


def test_line_ends_and_a_bom_are_kept_and_are_no_change(repo):
    def windows(text):
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    assert undone(repo.write({"pkg/book.py": windows(FIXED)})) == [{"pkg/book.py": windows(BUGGY)}]
    with pytest.raises(CannotJudge, match="--fix HEAD~1"):
        undone(repo.write({"pkg/book.py": windows(BUGGY)}))


def test_a_file_that_was_renamed_behind_gits_back(repo):
    (repo.root / "pkg/book.py").unlink()
    assert undone(repo.write({"pkg/new é.py": FIXED})) == [{"pkg/new é.py": BUGGY.encode()}]


def test_only_python_source_is_undone(repo):
    commit(repo, "More", test_old="X = 1\n", generated="X = 2\n", old="X = 3\n")
    for name in ("test_old", "generated", "old"):
        (repo.root / f"pkg/{name}.py").unlink()
    repo.write({"pkg/page.html": "<p>", "pkg/test_new.py": "X = 4\n", "setup.py": "X = 5\n"})
    assert undone(repo, exclude=["pkg/generated.py"]) == [{"pkg/old.py": b"X = 3\n"}]
    assert read_fix(settings(repo), "HEAD").notes == ["Not undone, as only Python source is: pkg/page.html."]


def test_a_project_in_a_folder_of_the_repository(repo):
    (repo.root / "app").mkdir()
    repo.git("mv", "pkg", "pyproject.toml", "app")
    commit(repo, "Move").root /= "app"
    assert undone(repo.write({"pkg/book.py": FIXED})) == [{"pkg/book.py": BUGGY.encode()}]


def test_a_change_to_comments_alone_passes(repo):
    result = check_fix(settings(repo.write({"pkg/book.py": "# Books.\n" + BUGGY})), "HEAD", ())
    assert result.exit_code == 0 and "only comments" in result.summary


@pytest.mark.parametrize("ref", ["nowhere", "", "--all", "HEAD:pyproject.toml", "HEAD..HEAD", "^HEAD"])
def test_a_ref_that_names_no_commit(repo, ref):
    with pytest.raises(UsageError, match="--fix: git knows no commit"):
        undone(repo, ref)
    with pytest.raises(UsageError, match="--revert: git knows no commit"):
        add.from_commit(settings(repo), ref)


def test_a_hunk_that_is_not_there(repo):
    with pytest.raises(UsageError, match=r"no hunk 'title'.*fix:pkg/book\.py:pages:"):
        check_fix(settings(repo.write({"pkg/book.py": FIXED})), "HEAD", ["title"])


def reverted(repo, ref=":/Round up"):
    add.store(settings(repo), "m", add.from_commit(settings(repo), ref), {}, force=False)
    [mutant] = load_named(settings(repo))
    return {edit.file.path: edit.mutated for edit in mutant.edits}


def test_a_past_fix_becomes_a_named_mutant_with_its_catchers(repo):
    commit(repo.write({"tests/test_book.py": TESTS}), "Round up", book=FIXED)
    before = state(repo)
    done = repo.run("add", "pages", "--revert", "HEAD")
    assert done.returncode == 0, done.stdout + done.stderr
    assert state(repo).items() > before.items()
    [mutant] = load_named(settings(repo))
    assert (mutant.title, mutant.claims) == ("Undone: Round up", ("test_a_part_of_a_page",))
    assert mutant.edits[0].mutated == BUGGY


@pytest.mark.parametrize(
    "later",
    [
        lambda text: (
            "# Books.\n" + text + "\n\ndef twin(count, size):\n    pages = count + size\n    return pages\n"
        ),
        lambda text: text.replace("len(items)", "len([*items])").replace("return pages", "return pages or 1"),
        lambda text: text.replace("def pages(", "def page_count("),
        lambda text: text.replace(" = ", "="),
    ],
    ids=["moved", "both neighbours", "renamed", "reformatted"],
)
def test_the_code_around_a_past_fix_has_changed(repo, later):
    commit(repo, "Round up", book=FIXED).write({"pkg/book.py": later(FIXED)})
    assert reverted(repo) == {"pkg/book.py": later(BUGGY)}


def test_an_import_stays_if_later_code_uses_it(repo):
    more = "\n\nTURN = math.tau\n"
    commit(repo, "Round up", book=FIXED).git("mv", "pkg/book.py", "pkg/paper.py")
    commit(repo, "More", paper=FIXED + more)
    assert reverted(repo) == {"pkg/paper.py": "import math\n" + BUGGY + more}


def test_a_helper_stays_if_it_was_edited_since(repo):
    fixed, helper = BUGGY.replace("count // size", "up(count, size)"), "\n\ndef up(a, b):\n    return {}\n"
    commit(repo, "Round up", book=fixed + helper.format("-(-a // b)"))
    commit(repo, "Simpler", book=fixed + helper.format("(a + b - 1) // b"))
    assert reverted(repo) == {"pkg/book.py": BUGGY + helper.format("(a + b - 1) // b")}


def test_a_merge_is_undone_against_its_first_parent(repo):
    repo.git("switch", "-c", "topic")
    commit(repo, "Round up", book=FIXED).git("switch", "main")
    commit(repo, "Elsewhere", other="X = 1\n").git("merge", "topic", "-m", "Merge")
    assert "is a merge" in add.from_commit(settings(repo), "HEAD").notes[0]
    assert reverted(repo, "HEAD") == {"pkg/book.py": BUGGY}


def test_what_cannot_be_reverted_is_refused_with_the_reason(repo):
    def refused(ref, reason):
        with pytest.raises(UsageError, match=reason):
            reverted(repo, ref)
        assert not (repo.root / "mutants").exists()

    refused("HEAD", "has no parent")
    commit(repo, "Comment", book="# Books.\n" + BUGGY)
    refused("HEAD", "changes no code in pkg")
    commit(repo, "Slow", book="import os\n" + BUGGY.replace("text.upper()", "os.fspath(text)"))
    commit(repo, "Round up", book="import os\n" + FIXED)
    repo.write({"pkg/book.py": FIXED})
    refused("HEAD", "would use os without defining it")
    repo.write({"pkg/book.py": "import os\n" + FIXED.replace("count / size", "count / max(size, 1)")})
    refused("HEAD", r"has changed at `pages = math\.ceil\(count / size\)`")
    (repo.root / "pkg/book.py").unlink()
    refused("HEAD", r"pkg/book\.py is gone")
