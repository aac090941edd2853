import subprocess

import pytest

from caughtby.model.errors import UsageError
from caughtby.model.mutant import Mutant
from caughtby.mutants.named.diff import parse_diff
from caughtby.mutants.named.headers import Headers, parse_headers
from caughtby.mutants.named.load import MAX_PATCH_BYTES, load_named, select
from caughtby.project.settings import Settings

SOURCE = "def area(w, h):\n    if w < 0:\n        raise ValueError\n\n    return w * h\n"
MUTATED = SOURCE.replace("w * h", "w + h")
HUNK = "@@ -2,4 +2,4 @@\n     if w < 0:\n         raise ValueError\n \n-    return w * h\n+    return w + h\n"
DIFF = "--- a/pkg/shape.py\n+++ b/pkg/shape.py\n" + HUNK


def load(project, patch, source=SOURCE):
    project.write({"pkg/shape.py": source.encode(), "mutants/m.patch": patch.encode()})
    [mutant] = load_named(Settings(root=project.root, source=("pkg",)))
    return mutant


def texts(mutant):
    assert not mutant.broken
    return {edit.file.path: edit.mutated for edit in mutant.edits}


def test_a_patch_becomes_one_trimmed_edit_with_its_headers(project):
    mutant = load(project, f"Title: Adds\nPitfall: 3\nSymptom: too\n  small\nCaught-by: test_a\n\n{DIFF}")
    assert (mutant.id, mutant.patch) == ("m", "mutants/m.patch")
    assert (mutant.title, mutant.pitfall, mutant.symptom) == ("Adds", "3", "too small")
    [edit] = mutant.edits
    assert (edit.line, SOURCE[edit.start : edit.end], edit.text) == (
        5,
        "    return w * h\n",
        "    return w + h\n",
    )


def test_patches_are_found_in_folders_and_sorted(project):
    settings = Settings(root=project.root)
    assert load_named(settings) == []
    names = ["b/s01.diff", "a/s02.PATCH", "s00.patch", "notes.txt", "._s00.patch"]
    project.write({"pkg/shape.py": SOURCE} | {f"mutants/{name}": DIFF.encode() for name in names})
    assert [mutant.id for mutant in load_named(settings)] == ["a/s02", "b/s01", "s00"]
    project.write({"mutants/s00.diff": DIFF.encode()})
    with pytest.raises(UsageError, match="have the id s00"):
        load_named(settings)


@pytest.mark.parametrize(
    "headers",
    [
        "Caught-by: test_a, test_b[1, 2]",
        "CAUGHT-BY :test_a,test_b[1, 2],",
        "Caught by: test_a\n\n  caught_by: test_b[1, 2]",
        "Caught-by:\n\ttest_a\n\ttest_b[1, 2]",
        "Caught-by: test_a,\ntest_b[1, 2]",
        "Caught-by: test_a,\n\n test_b[1, 2]",
        "Title: x\n Caught\u2013by: `test_a`, `test_b[1, 2]`, test_a",
        "Some words.\n\n# CaughtBy: test_a; test_b[1, 2]",
    ],
)
def test_claims_however_they_are_typed(project, headers):
    assert load(project, f"{headers}\n\n{DIFF}").claims == ("test_a", "test_b[1, 2]")


@pytest.mark.parametrize(
    ("text", "headers"),
    [
        ("Title: x\n Pitfall: 1\n Symptom: y\n Source: z\n", Headers("x", "1", "y", ())),
        ("Title: x\nTitle: y\nXylophone\nA note\nAcked-by: me\n", Headers(title="x y")),
        ("Title: x\nSource: z\n  folded\n", Headers(title="x")),
        ("Subject: [PATCH 1/2] =?not encoded?=\n", Headers(title="=?not encoded?=")),
        ("Caught-by: a\n# a remark\n", Headers(claims=("a",))),
        ("Caught-by: a], testX, b[1,\n  2]\n", Headers(claims=("a]", "testX", "b[1, 2]"))),
    ],
)
def test_where_a_header_ends(text, headers):
    assert parse_headers(text) == headers


def test_a_broken_patch_keeps_its_headers(project):
    assert load(project, "Title: x\nCaught-by: a\n").claims == ("a",)
    assert load(project, f"Title: x\n{HUNK}").title == "x"


def test_only_prose_is_left_over_from_a_diff():
    plumbing = "diff --git a/x b/x\nold mode 100644\nnew mode 100755\nindex 12ab..34cd 100644\n"
    assert parse_diff(f"{plumbing}{DIFF}---\nWords.")[1] == "---\nWords.\n"


@pytest.mark.parametrize(("written", "name"), [("pkg\\x.py", "pkg/x.py"), ('"a\\tb\\377"', "a\tb\ufffd")])
def test_file_names_in_a_diff(written, name):
    assert parse_diff(named(written))[0][0].new_name == name


@pytest.mark.parametrize(("counts", "lines", "start"), [("-3 +3", "-a\n+b\n", 2), ("-3,0 +4", "+b\n", 3)])
def test_where_a_hunk_says_that_it_starts(counts, lines, start):
    assert parse_diff(f"--- x\n+++ x\n@@ {counts} @@\n{lines}")[0][0].hunks[0].start == start


def test_a_new_file_is_empty_only_if_git_shows_no_lines():
    heading = "diff --git a/x b/x\nnew file mode 100644\n"
    for between in ("", "index 0000000..12ab\n"):
        [added], _ = parse_diff(heading + between + adding("b/x"))
        assert added.hunks[0].lines == (("+", "x = 1\n"),)
    assert len(parse_diff(f"new file mode 100644\n\n\n{DIFF}")[0]) == 1


def test_an_edit_leaves_out_the_lines_below_it_too(project):
    [edit] = load(project, DIFF, SOURCE + "\nONE = 1\nTWO = 2\n").edits
    assert (edit.file.text[edit.start : edit.end], edit.text) == ("    return w * h\n", "    return w + h\n")


@pytest.mark.filterwarnings("error")
def test_a_warning_does_not_break_a_patch(project):
    assert texts(load(project, DIFF.replace("w + h", "w is 1 or '\\d'")))
    assert "changes nothing" in load(project, DIFF.replace("w + h", "(w * h)"), SOURCE + "'\\d'\n").broken


def test_a_mistake_that_the_files_encoding_cannot_hold(project):
    assert "can't encode" in load(project, DIFF.replace("w + h", "'é'"), "# coding: ascii\n" + SOURCE).broken


def test_a_claim_below_the_diff_counts(project):
    assert load(project, f"Caught-by: a\n\n{DIFF}\nCaught-by: t.py::T::b\n").claims == ("a", "t.py::T::b")


@pytest.mark.parametrize(
    "line",
    [
        "Cought-by: t",
        "Caught-by t",
        "Catches: t",
        "Killed-by: t",
        "Detected-by: t",
        "Caught: t",
        "Catchers: t",
        "Title: x\n Caught-by t",
        "Caught-by = a::t",
    ],
)
def test_a_mistyped_claim_is_never_dropped(project, line):
    assert "Write it as `Caught-by: TEST`" in load(project, f"{line}\n\n{DIFF}").broken


@pytest.mark.parametrize(
    "patch",
    [
        "\ufeff" + DIFF.replace("\n", "\r\n"),
        DIFF.replace("\n \n", "\n\n").rstrip(),
        DIFF.replace("\n", "  \n").replace("w + h  ", "w + h") + "\n\n",
        DIFF.replace("-2,4 +2,4", "-40,4 +40,4"),
        "--- pkg/shape.py.orig\t2026-01-01 10:00:00\n+++ pkg/shape.py\t2026-01-01 10:01:00\n" + HUNK,
        "--- ./pkg/shape.py\n+++ wrong.py\n" + HUNK,
        "diff -ru old/pkg/shape.py new/pkg/shape.py\n--- old/pkg/shape.py\n+++ new/pkg/shape.py\n" + HUNK,
        "--- a/shape.py\n+++ b/shape.py\n" + HUNK,
        "--- a/shape.py\n+++ a/shape.py\n" + HUNK,
        "--- a/pkg/shape.py\n+++ edited.py\n" + HUNK,
        "--- a/project/pkg/shape.py\n+++ b/project/pkg/shape.py\n" + HUNK,
    ],
)
def test_diffs_however_they_were_made_or_saved(project, patch):
    assert texts(load(project, patch)) == {"pkg/shape.py": MUTATED}


def test_a_source_with_crlf_and_a_bom_keeps_them(project):
    [edit] = load(project, DIFF, "\ufeff" + SOURCE.replace("\n", "\r\n")).edits
    assert edit.file.encode(edit.mutated) == ("\ufeff" + MUTATED.replace("\n", "\r\n")).encode()


@pytest.mark.parametrize("command", ["diff HEAD~", "diff --no-prefix HEAD~", "format-patch --stdout -1"])
def test_what_git_writes(project, command):
    before = {"pkg/a b.py": "x = 1", "pkg/naïve.py": "y = 1\n" + "pass\n" * 9 + "z = 1\n"}
    after = {
        "pkg/a b.py": "x = 2",
        "pkg/naïve.py": "y = 2\n" + "pass\n" * 9 + "z = 2\n",
        "pkg/new/__init__.py": "",
        "pkg/new/helper.py": "HELP = 1\n",
    }
    project.git("init")
    for files in (before, after):
        project.write(files).git("add", ".")
        project.git("commit", "-m", "Twö for one\n\nCaught-by: test_a")
    patch = project.git(*command.split())
    project.git("checkout", "HEAD~")
    mutant = load(project, patch)
    assert texts(mutant) == after
    if command.startswith("format-patch"):
        assert (mutant.title, mutant.claims) == ("Twö for one", ("test_a",))


def test_a_patch_outlasts_comments_and_blank_lines(project):
    today = "# New\n\n\ndef area(w, h):\n    if w < 0:  # why\n        # more\n        raise ValueError\n"
    mutant = load(project, DIFF, today + "    # product\n    return w * h  # 'it's'\n")
    assert texts(mutant) == {"pkg/shape.py": today + "    # product\n    return w + h\n"}


def test_a_hash_inside_a_string_is_not_a_comment(project):
    patch = DIFF.replace("raise ValueError", "raise ValueError('#1')")
    assert "does not apply" in load(project, patch, SOURCE.replace("ValueError", "ValueError('#2')")).broken


def named(old, new=None):
    return f"--- {old}\n+++ {new or old}\n{HUNK}"


def adding(name):
    return f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+x = 1\n"


@pytest.mark.parametrize(
    ("patch", "why"),
    [
        ("", "no unified diff"),
        (HUNK, "names no file"),
        (DIFF.replace("w + h", "w +"), "does not compile (line 5"),
        (DIFF.replace("return w + h", "break"), "does not compile"),
        (DIFF.replace("w + h", "(w*h)  # area"), "changes nothing"),
        (DIFF + "+    print()\n", "outside the counts"),
        (DIFF.removesuffix("+    return w + h\n"), "do not add up"),
        (DIFF + HUNK, "twice"),
        (
            DIFF.replace("w * h", "h * w"),
            "nearest place is pkg/shape.py:2:\n  patch has: return h * w\n  line 5",
        ),
        (named("pkg/other.py.orig", "pkg/other.py"), "no file pkg/other.py. "),
        (named("old/pkg/shape.py", "new/other/shape.py"), "no file"),
        (named("a/pkg/shape.py", "/dev/null"), "deletes"),
        (named("a/pkg/shape.py", "b/pkg/form.py"), "renames pkg/shape.py."),
        ("diff --git a/x b/y\nrename from x\nrename to y\n" + DIFF, "It renames a file."),
        ("diff --git a/x b/x\ndeleted file mode 100644\n" + DIFF, "It deletes a file."),
        ("diff --git a/x b/y\ncopy from x\ncopy to y\n" + DIFF, "It copies a file."),
        ("diff --git a/x b/x\nnew file mode 120000\n" + adding("b/x"), "It makes a symbolic link."),
        (DIFF + "diff --git a/x b/x\nGIT binary patch\n", "It changes a binary file."),
        (DIFF + "Binary files a/x and b/x differ\n", "It changes a binary file."),
        (DIFF + "--- a/pkg/b.py\n+++ b/pkg/b.py\n", "only the start of one"),
        (DIFF + "-    print()\n", "`-    print()` lies outside the counts"),
        (DIFF.replace("-2,4 +2,4", "two"), "`@@ two @@` is not of the form"),
        (DIFF.replace("-2,4 +2,4", "-2,3 +2,4"), "do not add up"),
        (DIFF.replace(HUNK, "@@ -2,0 +3 @@\n+x = 1\n"), "It fits all over pkg/shape.py."),
        (
            DIFF.replace("    return w", "  return w"),
            "pkg/shape.py:2: the indentation or a later line differs.",
        ),
        (adding("b/.CaughtBy/x.py"), "outside"),
        (named("a/../project/pkg/shape.py"), "outside"),
        (adding("/tmp/x.py"), "outside the project's files, to /tmp/x.py."),
        (named("/pkg/shape.py"), "outside"),
        (named("c:/pkg/shape.py"), "outside"),
        (adding("b/C:\\x.py"), "outside"),
        (adding("b/.git/hooks/pre-commit"), "outside"),
        (adding("b/link/x.py"), "outside the project's files, to link/x.py."),
        (adding("b/pkg/shape.py"), "exists"),
        (adding("b/pkg/shape.py/x.py"), "is a file"),
        pytest.param(DIFF + " " * MAX_PATCH_BYTES, "over the limit", id="too large"),
    ],
)
def test_a_broken_patch_says_why(project, patch, why):
    (project.root / "link").symlink_to(project.root.parent)
    mutant = load(project, patch)
    assert why in mutant.broken
    assert mutant.edits == ()


@pytest.mark.parametrize(
    ("name", "path"), [("b/sub/x.py", "pkg/sub/x.py"), ("b/new/x.py", "new/x.py"), ("b/x.py", "x.py")]
)
def test_a_new_file_goes_where_its_folder_is(project, name, path):
    project.write({"pkg/sub/__init__.py": ""})
    assert texts(load(project, adding(name))) == {path: "x = 1\n"}


def test_of_two_files_that_a_name_could_mean_the_one_in_the_source_is_mutated(project):
    project.write({"box.py": SOURCE, "pkg/box.py": SOURCE})
    assert texts(load(project, named("a/box.py", "b/box.py"))) == {"pkg/box.py": MUTATED}


def test_of_a_backup_and_its_file_the_file_is_mutated(project):
    project.write({"pkg/shape.py.orig": SOURCE})
    assert texts(load(project, named("pkg/shape.py.orig", "pkg/shape.py"))) == {"pkg/shape.py": MUTATED}


@pytest.mark.parametrize("name", ["shape.py", "pkg/shape.py", "python/pkg/shape.py"])
def test_a_name_may_start_at_any_folder_above_any_source(project, name):
    files = {"shape.py": SOURCE, "lib/python/pkg/shape.py": SOURCE, "mutants/m.patch": named(name).encode()}
    [mutant] = load_named(Settings(root=project.write(files).root, source=("other", "lib/python/pkg")))
    assert texts(mutant) == {"lib/python/pkg/shape.py": MUTATED}


def test_mutants_may_lie_outside_the_project_and_have_dots_in_their_names(project, tmp_path):
    project.write({"pkg/shape.py": SOURCE, "../kept/v1.2.patch": DIFF.encode()})
    [mutant] = load_named(Settings(root=project.root, mutants=str(tmp_path / "kept")))
    assert (mutant.id, mutant.patch) == ("v1.2", (tmp_path / "kept/v1.2.patch").as_posix())


def test_a_folder_that_is_really_named_a(project):
    project.write({"a/shape.py": SOURCE})
    patch = f"--- a/shape.py\n+++ a/shape.py\n{HUNK}"
    project.write({"mutants/m.patch": patch.encode()})
    [mutant] = load_named(Settings(root=project.root))
    assert texts(mutant) == {"a/shape.py": MUTATED}


def test_a_series_of_commits_is_one_mutant(project):
    second = DIFF.replace("w + h", "w - h").replace("w * h", "w + h")
    assert texts(load(project, DIFF + second)) == {"pkg/shape.py": SOURCE.replace("w * h", "w - h")}


def test_outside_python_a_hash_is_data_and_any_change_counts(project):
    project.write({"pkg/table.txt": "a # 1\nb\n"})
    patch = "--- a/pkg/table.txt\n+++ b/pkg/table.txt\n@@ -1,2 +1,2 @@\n a # {}\n-b\n+b # 2\n"
    assert texts(load(project, patch.format(1))) == {"pkg/table.txt": "a # 1\nb # 2\n"}
    assert "does not apply" in load(project, patch.format(0)).broken


def test_a_blank_line_or_a_hash_inside_a_string_can_be_the_mistake(project):
    source = 'x = 1  # new\ntext = """\n# head\n\nbody"""\n'
    patch = (
        '--- a/pkg/shape.py\n+++ b/pkg/shape.py\n@@ -1,5 +1,3 @@\n x = 1\n text = """\n-# head\n-\n body"""\n'
    )
    assert texts(load(project, patch, source)) == {"pkg/shape.py": source.replace("# head\n\n", "")}


def test_mutants_must_be_a_folder(project):
    with pytest.raises(UsageError, match="is a file"):
        load_named(Settings(root=project.root, mutants="pyproject.toml"))


def test_a_patch_that_fits_two_places_is_broken(project):
    twice = SOURCE + SOURCE.replace("area", "surface")
    assert "two places in pkg/shape.py, at line 2 and at line 7" in load(project, DIFF, twice).broken


def test_bare_diff_output(project):
    project.write({"pkg/shape.py": SOURCE, "pkg/wrong.py": MUTATED})
    command = ["diff", "-u", "pkg/shape.py", "pkg/wrong.py"]
    patch = subprocess.run(command, cwd=project.root, capture_output=True, text=True).stdout
    assert texts(load(project, patch)) == {"pkg/shape.py": MUTATED}


MUTANTS = [
    Mutant(id=id, edits=(), patch=f"mutants/{id}.patch") for id in ("a/s1-up", "a/s10-down", "b/s2", "c/s2")
]


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["s1"], ["a/s1-up"]),
        ([" S10-d", "a/s1-up", "s10"], ["a/s1-up", "a/s10-down"]),
        (["mutants/c/s2.patch"], ["c/s2"]),
        ([".\\mutants\\c\\s2.patch", "B/S2", "s1-up.patch"], ["a/s1-up", "b/s2", "c/s2"]),
        ([], [mutant.id for mutant in MUTANTS]),
    ],
)
def test_select(names, ids):
    assert [mutant.id for mutant in select(MUTANTS, names)] == ids


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("s2", "could be b/s2, c/s2"),
        ("a/s1-pu", "Did you mean a/s1-up"),
        ("d/s3", r"Did you mean c/s2 or b/s2\?"),
        ("", "no mutant ''. `caughtby check` lists the named ones.$"),
    ],
)
def test_select_refuses_to_guess(name, why):
    with pytest.raises(UsageError, match=why):
        select(MUTANTS, [name])


@pytest.mark.parametrize(("count", "end"), [(8, "m7. Give"), (9, "m7 and 1 more. Give")])
def test_only_eight_candidates_are_listed(count, end):
    with pytest.raises(UsageError, match=end):
        select([Mutant(id=f"m{number}", edits=()) for number in range(count)], ["m"])


def test_letter_case_tells_ids_apart_if_it_has_to_and_depth_does_not_matter():
    mutants = [Mutant(id=id, edits=()) for id in ("Up", "up", "a/b/down")]
    assert select(mutants, ["up", "down"]) == mutants[1:]
