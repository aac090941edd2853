import ast
import subprocess
import tempfile
from pathlib import Path

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from caughtby.model.mutant import SourceFile
from caughtby.mutants.named.anchor import Target
from caughtby.mutants.named.diff import parse_diff, split_lines
from caughtby.mutants.named.edits import edit_between
from caughtby.mutants.named.headers import parse_headers, with_headers
from caughtby.mutants.named.load import PatchReader, load_named
from caughtby.mutants.named.write import render_diff
from caughtby.project.settings import Settings

# Few enough to repeat, and some look like the syntax of a diff.
LINES = st.sampled_from(
    ["a", "b", "c", "", " ", "# d", "-- a/x", "++ b/x", "@@ -1 +1 @@", "\\", "-", "é\f\u2028"]
)
TEXTS = st.builds(str.__add__, st.lists(LINES, max_size=25).map("\n".join), st.sampled_from(["\n", ""]))
NAMES = st.sampled_from(["data.txt", "a b.txt", "naïve.txt", 'say "hi".txt'])


def git(folder, *args):
    return subprocess.run(["git", *args], cwd=folder, capture_output=True)


@given(TEXTS, TEXTS)
def test_an_edit_gives_the_changed_text_and_holds_only_lines_that_differ(old, new):
    edit = edit_between(SourceFile("f", old), new)
    assert edit.mutated == new
    removed, added = split_lines(old[edit.start : edit.end]), split_lines(edit.text)
    assert not (removed and added) or (removed[0] != added[0] and removed[-1] != added[-1])


@settings(max_examples=150)
@given(TEXTS, TEXTS, NAMES, st.sampled_from(["utf-8", "utf-8-sig"]), st.sampled_from(["\n", "\r\n"]))
def test_we_and_git_apply_read_our_patches_alike(old, new, name, encoding, newline):
    assume(old != new and "\n" in old)
    file = SourceFile(name, old, encoding, newline)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / name).write_bytes(file.encode(old))
        (root / "m.patch").write_bytes(render_diff(edit_between(file, new), name).encode())
        [mutant] = load_named(Settings(root=root, mutants="."))
        assert [(edit.file, edit.mutated) for edit in mutant.edits] == [(file, new)]
        assert git(root, "apply", "m.patch").returncode == 0
        assert (root / name).read_bytes() == file.encode(new)


@settings(max_examples=150)
@given(TEXTS, TEXTS, st.integers(0, 4))
def test_a_diff_from_git_gives_its_edit_or_is_called_ambiguous(old, new, context):
    assume(old != new)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "f").write_bytes(old.encode())
        (root / "g").write_bytes(new.encode())
        diff = git(root, "diff", "--no-index", "--no-prefix", f"-U{context}", "f", "g").stdout
        (root / "m.patch").write_bytes(diff)
        [mutant] = load_named(Settings(root=root, mutants="."))
    assert mutant.broken.startswith("It fits") or [edit.mutated for edit in mutant.edits] == [new]
    assert (
        Target(SourceFile("f", old)).apply(parse_diff(diff.decode())[0][0].hunks, trust_numbers=True) == new
    )


@given(st.data())
def test_comments_and_blank_lines_never_change_the_mutant(data):
    def dressed(statements):
        above = st.sampled_from(["", "", "\n", "# note\n", "\n    # it's\n"])
        beside = st.sampled_from(["", "", "  # note", " "])
        return "".join(f"{data.draw(above)}{statement}{data.draw(beside)}\n" for statement in statements)

    code = [f"x{n} = '#{n}'" for n in range(12)]
    changes = st.sampled_from([["{}"]] * 6 + [[], ["y = 0"], ["{}", "z = 0"]])
    wrong = [line.format(statement) for statement in code for line in data.draw(changes)]
    assume(wrong != code)
    diff = render_diff(edit_between(SourceFile("f.py", dressed(code)), dressed(wrong)), "f.py")
    mutated = Target(SourceFile("f.py", "import os\n" + dressed(code))).apply(parse_diff(diff)[0][0].hunks)
    assert ast.dump(ast.parse(mutated)) == ast.dump(ast.parse("\n".join(["import os", *wrong])))


@given(st.lists(st.from_regex(r"test_[a-z]{1,3}(\[[a-z, ;:-]{0,6}\])?", fullmatch=True), unique=True))
def test_claims_survive_being_written(claims):
    text = with_headers("Title: x\nCaught by: old,\n older\nNote: kept\n", {"Caught-by": ", ".join(claims)})
    assert parse_headers(text).claims == tuple(claims)
    assert text.startswith("Title: x\n") and text.endswith("Note: kept\n\n")


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_patch_is_a_mutant_or_broken_never_a_crash(data):
    patch = "Subject: =?UTF-8?q?a?=\nCaught-by: t\n\n"
    patch += "--- a/f.py\n+++ b/f.py\n@@ -1,2 +1,2 @@\n x = 1\n-y = 2\n+y = 3\n"
    junk = st.sampled_from(
        ["", "\n", '"', "\\", "\0", "@@", "/", "9" * 300, "=FF", "new file mode 100644\n", "-"]
    )
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(patch)))
        patch = patch[:at] + data.draw(junk) + patch[at + data.draw(st.integers(0, 6)) :]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "f.py").write_text("x = 1\ny = 2\n")
        (root / "m.patch").write_text(patch)
        mutant = PatchReader(Settings(root=root)).read("m", root / "m.patch")
    assert bool(mutant.broken) != bool(mutant.edits)
