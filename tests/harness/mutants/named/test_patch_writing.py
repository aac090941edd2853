import pytest

from caughtby.model.mutant import SourceFile
from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.edits import edit_between
from caughtby.mutants.named.headers import with_headers
from caughtby.mutants.named.write import render_diff, render_diffs, rewrite_patch
from caughtby.project.settings import Settings

DIFF = "--- a/f.py\n+++ b/f.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
OTHER = DIFF.replace("x = 2", "x = 3")


def diff_of(old, new, name="f.py", **options):
    return render_diff(edit_between(SourceFile(name, old), new), name, **options)


def test_a_diff_as_git_writes_it():
    assert diff_of("x = 1\n", "x = 2\n") == DIFF
    assert diff_of("x = 1", "x = 2\n") == DIFF.replace("1\n+x", "1\n\\ No newline at end of file\n+x")
    assert diff_of("", "", is_new=True) == "--- /dev/null\n+++ b/f.py\n@@ -0,0 +0,0 @@\n"


@pytest.mark.parametrize(
    ("name", "written"),
    [("a\\b", '"a\\057a\\134b"'), ("a b", "a/a b\t"), ("é", "a/é"), ('é"1', '"a\\057\\303\\251\\0421"')],
)
def test_a_name_is_quoted_only_if_it_has_to_be(name, written):
    assert diff_of("1\n", "2\n", name).startswith(f"--- {written}\n")


@pytest.mark.parametrize(("twins", "context"), [(2, 3), (3, 6), (6, 12)])
def test_the_context_doubles_until_one_place_fits(twins, context):
    block = "pass\n" * twins + "x = 1\n" + "pass\n" * twins
    old = (
        "".join(f"a{n} = 0\n" for n in range(20)) + block + "".join(f"b{n} = 0\n" for n in range(20)) + block
    )
    assert diff_of(old, old.replace("x = 1", "x = 2", 1)).count("\n ") == 2 * context


def test_a_diff_keeps_the_files_line_ends_and_bom_as_git_compares_bytes():
    edit = edit_between(SourceFile("f.py", "x = 1\n", "utf-8-sig", "\r\n"), "x = 2\n")
    assert render_diff(edit, "f.py").endswith("@@\n-\ufeffx = 1\r\n+\ufeffx = 2\r\n")


def test_only_a_file_that_does_not_exist_is_written_as_new(project):
    edits = [edit_between(SourceFile(name, ""), "x = 1\n") for name in ("pyproject.toml", "new.py")]
    diffs = render_diffs(Settings(root=project.root), edits, project.root)
    assert [diff.split()[1] for diff in diffs] == ["a/pyproject.toml", "/dev/null"]


def test_an_edit_that_no_patch_can_hold_is_refused():
    with pytest.raises(BrokenPatch, match="stray CR"):
        diff_of("x = 1\n", "x = 2\r\n")


@pytest.mark.parametrize(
    ("before", "values", "after"),
    [
        ("", {"Title": " two\nlines "}, "Title: two lines\n\n"),
        ("Title: x\n", {"Title": ""}, ""),
        ("Title: x\n\nWords.\n", {"Symptom": "y"}, "Title: x\nSymptom: y\n\nWords.\n\n"),
        (
            "Title: x\n y\nPitfall: 1\nWords.",
            {"Symptom": "z"},
            "Title: x\n y\nPitfall: 1\nSymptom: z\nWords.\n\n",
        ),
        ("Caught-by: a,\n\n b", {"Title": "x"}, "Caught-by: a,\n\n b\nTitle: x\n\n"),
        ("Words.", {"Title": "x"}, "Words.\nTitle: x\n\n"),
        ("caught by: a,\n\n b\nSource: s\nCaught-by: c\n", {"Caught-by": "d"}, "Caught-by: d\nSource: s\n\n"),
    ],
)
def test_headers_are_set_in_place(before, values, after):
    assert with_headers(before, values) == after


@pytest.mark.parametrize(
    ("saved", "headers", "diff", "expected"),
    [
        (f"Title: x\n{DIFF}Words.\n", {}, OTHER, f"Title: x\n{OTHER}Words.\n"),
        (DIFF, {}, OTHER, OTHER),
        (f"{DIFF}Words.\n".replace("\n", "\r\n"), {}, OTHER, f"{OTHER}Words.\n"),
        (f"{DIFF}Caught-by: a\n\nWords.\n", {"Caught-by": "b"}, "", f"Caught-by: b\n\n{DIFF}\nWords.\n"),
        (f"{DIFF}Caught-by: a\n", {"Caught-by": "b"}, OTHER, f"Caught-by: b\n\n{OTHER}"),
        (
            f"\ufeffTitle: x\r\n\r\n{DIFF}",
            {"Pitfall": "1"},
            "",
            f"\ufeffTitle: x\r\nPitfall: 1\r\n\r\n{DIFF}",
        ),
    ],
)
def test_a_rewritten_patch_keeps_all_else(tmp_path, saved, headers, diff, expected):
    (file := tmp_path / "m.patch").write_bytes(saved.encode())
    rewrite_patch(file, headers, *[diff] * bool(diff))
    assert file.read_bytes().decode() == expected
