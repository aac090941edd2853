"""A course as its author keeps it: a shared reference, and folders of tests and mutants by chapter."""

from difflib import unified_diff

import pytest
from msgspec.structs import replace

from caughtby.commands.chapters.declared import find_chapters, focus
from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile
from caughtby.model.outcome import Case
from caughtby.mutants.named.course import Row, read_manifest, with_comment_kinds, with_import_roots
from caughtby.mutants.named.edits import edit_between
from caughtby.mutants.named.load import load_named
from caughtby.mutants.named.write import render_diffs
from caughtby.project.settings import Settings

HEADING = "# mid\tunit\ttier\toperator\tline\trequired\tpublic\tprivate\n"
REFERENCE = '''\
def clip(x, top):
    """The smaller."""
    # SOLUTION-BEGIN {chapter}
    if x > top:
        return top
    return x
    # SOLUTION-END


def twice(x):
    # SOLUTION-BEGIN {chapter}
    return 2 * x
    # SOLUTION-END
'''
TESTS = """\
from school.{module} import clip, twice


def test_clip():
    # WHY: it catches: a missing cap
    # KIND: golden
    # CATCHES: s01
    assert clip(5, 3) == 3


def test_both():
    # KIND: unit, smoke
    # CATCHES: s02
    assert twice(clip(5, 3)) == 6
"""
MISTAKES = {"s01": ("return top", "return x"), "s02": ("2 * x", "2 + x")}


def add_chapter(project, chapter, module):
    unit, reference = f"python/school/{module}.py", REFERENCE.format(chapter=chapter)
    bare = "".join(line for line in reference.splitlines(True) if "SOLUTION" not in line)
    files = {f"ref/{unit}": reference, f"tests/{chapter}/test_it.py": TESTS.format(module=module)}
    for mid, (old, new) in MISTAKES.items():
        diff = unified_diff(
            bare.splitlines(True), bare.replace(old, new).splitlines(True), f"a/{unit}", f"b/{unit}"
        )
        files[f"mutants/{chapter}/{mid}.patch"] = "".join(diff).encode()
    files[f"mutants/{chapter}/m01.patch"] = "--- a/c/clip.c\n+++ b/c/clip.c\n@@ -1 +1 @@\n-a\n+b\n"
    files[f"mutants/{chapter}/manifest.tsv"] = HEADING + (
        f"s01\t{unit}\tsemantic\tpitfall-3\t4\ty\t(hidden)\tno cap\n"
        f"s02\t{unit}\tauto\tarith\t9\tn\tsum changed\tadds two\n"
        "m01\tc/clip.c\tauto\tconstant\t1\ty\t-\tin C\n"
    )
    return project.write(files)


@pytest.fixture
def course(project):
    (project.root / "pyproject.toml").unlink()
    project.env["GIT_CEILING_DIRECTORIES"] = str(project.root.parent)
    return add_chapter(add_chapter(project, "L1.2", "first"), "L1.10", "second")


def chapter(course):
    return focus(Settings(root=course.root, source=("ref",), chapter=("l1.2",)))[0]


def edit(project, path, old, new):
    text = (project.root / path).read_text()
    assert old in text
    return project.write({path: text.replace(old, new).encode()})


def statuses(report):
    return {mutant["id"]: mutant["status"] for file in report["files"].values() for mutant in file["mutants"]}


def test_a_chapter_is_read_from_the_tree_as_it_is(course):
    settings = chapter(course)
    assert list(find_chapters(Settings(root=course.root))) == ["L1.2", "L1.10"]
    assert (settings.tests, settings.pythonpath) == (("tests/L1.2",), ("ref/python",))
    m01, s01, s02 = load_named(settings)
    assert (m01.ignored, m01.edits) == ("it changes a file that is not Python (c/clip.c)", ())
    assert s01.comments == (("tests/L1.2/test_it.py::test_clip", "tests/L1.2/test_it.py:7"),)
    assert (s01.title, s01.pitfall, s01.required, s01.public) == ("no cap", "3", True, "(hidden)")
    assert (s02.pitfall, s02.required, s02.claims) == ("", False, ("tests/L1.2/test_it.py::test_both",))
    assert s02.edits[0].mutated == REFERENCE.format(chapter="L1.2").replace("2 * x", "2 + x")


def test_a_marker_does_not_send_a_patch_to_a_twin(course):
    text = "def f(x):\n    # SOLUTION-BEGIN a\n    x += 1\n    return x\n    # SOLUTION-END\n"
    text += "class A:\n    def f(x):\n        pass\n" + "def f(x):\n    x += 1\n    return x\n"
    patch = "--- a/m.py\n+++ b/m.py\n@@ -1,3 +1,3 @@\n def f(x):\n-    x += 1\n+    x += 2\n     return x\n"
    course.write({"ref/m.py": text, "mutants/L1.2/s01.patch": patch.encode()})
    assert load_named(chapter(course))[1].edits[0].mutated == text.replace("+= 1", "+= 2", 1)


@pytest.mark.parametrize(
    "source",
    [
        "def test_a():\n    # catches : S01 s02.\n    pass\n",
        "def test_a():\n    # CATCHES: s01 (the cap),\n    #          s02\n    # CHAPTER: m01\n    pass\n",
        "def test_a():\n    pass  # CATCHES: s01\n    # CATCHES: s02\ndef test_b(): pass  # CATCHES: none\n",
        "def test_b():\n    '# CATCHES: m01'\n# CATCHES: s01; s02\n@mark\nasync def test_a():\n    pass\n",
        "def test_a():\n    # CATCHES: s01\n    #   S02\n    # m01 is in C\n    pass\n",
        "def test_a():\n    # CATCHES:\n    #   s01 and - n/a, \n    #   s02 (last)\n    # not m01\n    0",
        "def test_a():\n    # CATCHES: s01, s02,\n    # WHY: m01\n    pass\n",
        "def test_b(): pass\ndef test_c(): pass\n# CATCHES: s01 s02\nif True:\n    def test_a(): pass\n",
        "def test_a():\n    pass\n    pass  # CATCHES: s01 s02\ndef test_b(): pass\n",
        "\ufeffdef test_a():\r\n    def inner():\r\n        # CATCHES: s01, s02\r\n        pass\r\n",
    ],
)
def test_claims_however_the_comments_are_typed(course, source):
    course.write({"tests/L1.2/test_it.py": source.encode()})
    claim = ("tests/L1.2/test_it.py::test_a",)
    assert {m.id: m.claims for m in load_named(chapter(course))} == {"m01": (), "s01": claim, "s02": claim}


def test_a_claim_or_a_row_without_a_patch_is_a_broken_mutant(course):
    edit(course, "tests/L1.2/test_it.py", "s01", "s01, s99")
    (course.root / "mutants/L1.2/s02.patch").unlink()
    broken = [(m.id, m.patch, m.edits, m.broken) for m in load_named(chapter(course)) if m.broken]
    test = "tests/L1.2/test_it.py"
    assert broken == [
        ("s02", "mutants/L1.2/manifest.tsv", (), "The manifest lists it, but there is no s02.patch."),
        ("s99", test, (), f"{test}:7 claims it, but mutants/L1.2 has no such patch."),
    ]


def test_a_claim_after_the_last_test_is_not_dropped(course):
    course.write({"tests/L1.2/test_it.py": "def test_a(): pass\n# CATCHES: s01\n"})
    assert load_named(chapter(course))[1].claims == ("tests/L1.2/test_it.py::line 2",)


@pytest.mark.parametrize(
    ("settings", "claimants"),
    [
        ({}, ["a/test_x.py", "b/test_x.py"]),
        ({"tests": (".",), "exclude": ("b",)}, ["a/test_x.py"]),
        ({"tests": ("b",), "exclude": ("test_x.py",)}, ["b/test_x.py"]),
        ({"tests": ("a/helper.py::test_a", "a/gone.py", "a/test_x.txt")}, ["a/helper.py"]),
    ],
)
def test_claims_are_read_from_the_tests_that_will_run(project, settings, claimants):
    paths = ("a/test_x.py", "a/helper.py", "a/test_x.txt", "b/test_x.py")
    project.write({"m.py": "X = 1\n"} | dict.fromkeys(paths, "def test_a():\n    pass  # CATCHES: one/s01\n"))
    [mutant] = load_named(Settings(root=project.patch("one/s01", "m.py", "1", "2").root, **settings))
    assert mutant.claims == tuple(f"{path}::test_a" for path in claimants)


def test_a_manifest_in_a_folder_describes_the_patches_beside_it(course):
    mutants = load_named(Settings(root=course.root, source=("ref",), tests=("none",)))
    assert [(m.id, m.title) for m in mutants[-2:]] == [("L1.2/s01", "no cap"), ("L1.2/s02", "adds two")]
    assert len(mutants) == 6


@pytest.mark.parametrize(
    ("unit", "imported", "roots"),
    [
        ("lib/school/m.py", "school", ("ref/lib",)),
        ("lib/m.py", "m", ("ref/lib",)),
        ("m.py", "ref", (".",)),
        ("lib/python/m.py", "other", ("ref/lib/python",)),
        ("lib/python.py", "other", ()),
    ],
)
def test_the_import_root_follows_from_what_the_tests_import(project, unit, imported, roots):
    files = {
        f"ref/{unit}": "",
        unit: "",
        "test_m.py": f"import {imported}",
        "mutants/manifest.tsv": f"s1\t{unit}\t\t\t\ty",
    }
    assert (
        with_import_roots(Settings(root=project.write(files).root, source=("ref", "x"))).pythonpath == roots
    )


def test_outside_a_course_only_capitals_make_a_claim(project):
    tests = "def test_a():\n    # catches: everything\n    # CATCHES: s01\n    pass\n"
    project.write({"m.py": "X = 1\n", "test_m.py": tests}).patch("s01-two", "m.py", "1", "2")
    assert [m.claims for m in load_named(Settings(root=project.root))] == [("test_m.py::test_a",)]


def test_kinds_come_from_comments(course):
    path = "tests/L1.2/test_it.py"
    cases = [
        Case(f"{path}::test_both[1]", path, kinds=("slow",)),
        Case(f"{path}::test_clip", path, kinds=("property",), generated=True),
    ]
    kinds = [case.kinds for case in with_comment_kinds(chapter(course), cases)]
    assert kinds == [("slow", "unit", "smoke"), ("golden",)]


def test_comments_add_to_the_kinds_that_markers_give(course):
    text = "class TestA:\n if True:\n  def test_a(self):\n   # kind: unit\n   # kind: smoke\n   pass\n"
    course.write({"t.py": f"{text}def test_b():\n    pass  # CATCHES: s01\n"})
    cases = [
        Case("t.py::TestA::test_a", "t.py", kinds=("property",)),
        Case("t.py::test_b", "t.py", kinds=("property",), generated=True),
        Case("t.py::test_c", "t.py"),
        Case("guide.txt::guide", "guide.txt"),
    ]
    kinds = [case.kinds for case in with_comment_kinds(chapter(course), cases)]
    assert kinds == [("property", "unit", "smoke"), ("property",), (), ()]


@pytest.mark.parametrize(("word", "required"), [("yes", True), ("TRUE", True), ("false", False)])
def test_a_manifest_without_a_heading(tmp_path, word, required):
    (file := tmp_path / "manifest.tsv").write_text(f"s1\tm.py\tauto\tarith\t4\t{word}\tshown\thidden\n")
    assert read_manifest(file) == {"s1": Row("m.py", "hidden", "", required, "shown")}


def test_a_manifest_as_a_spreadsheet_saves_it(course):
    file = course.root / "mutants/L1.2/manifest.tsv"
    rows = read_manifest(file)
    saved = file.read_text().replace("# mid", "MID ").replace("\ty\t", "\t Y\t").replace("no cap", '"no cap"')
    file.write_bytes(("\ufeff" + saved.replace("\n", "\t\r\n\t\t\r\n")).encode())
    assert read_manifest(file) == rows


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("\t", " ", "tab-separated"),
        ("\tn\t", "\tm\t", "'m'. Write y or n"),
        ("s02", "s01", "s01 is listed twice"),
    ],
)
def test_a_bad_manifest_is_refused(course, old, new, why):
    with pytest.raises(UsageError, match=rf"manifest.tsv, line \d: .*{why}"):
        load_named(chapter(edit(course, "mutants/L1.2/manifest.tsv", old, new)))


def test_a_manifest_needs_only_the_columns_that_its_heading_names(tmp_path):
    (file := tmp_path / "manifest.tsv").write_text('# a remark\n# private\tmid\n"a ""b"""\tS1\n')
    assert read_manifest(file) == {"s1": Row("", 'a "b"', "", True, "")}
    file.write_text("s1\tm.py\t\tPitfall_2b\t\tno\n")
    assert read_manifest(file) == {"s1": Row("m.py", "", "2b", False, "")}
    file.write_text("mid\tunit\ns1\tm.py\textra\n")
    with pytest.raises(UsageError, match="line 2: give one tab-separated cell for each of mid, unit"):
        read_manifest(file)


def test_a_row_in_another_language_needs_no_patch(course):
    (course.root / "mutants/L1.2/m01.patch").unlink()
    m01 = load_named(chapter(course))[0]
    assert (m01.ignored, m01.broken) == ("it changes a file that is not Python (c/clip.c)", "")
    assert (m01.patch, m01.title) == ("mutants/L1.2/manifest.tsv", "in C")


def test_a_comment_claims_the_mutant_in_the_folder_of_its_own_name_or_none(project):
    tests = "class Base:\n    def test_a(self):\n        pass  # CATCHES: s01\n"
    project.write({"m.py": "X = 1\n", "one/test_m.py": tests, "test_m.py": tests.replace("Base", "TestM")})
    project.patch("one/s01-x", "m.py", "1", "2").patch("two/s01_y", "m.py", "1", "3")
    assert [(m.id, m.claims, m.broken) for m in load_named(Settings(root=project.root))] == [
        ("one/s01-x", ("test_a",), ""),
        (
            "s01",
            ("test_m.py::TestM::test_a",),
            "test_m.py:3 claims it, but it could be one/s01-x or two/s01_y.",
        ),
        ("two/s01_y", (), ""),
    ]


def test_an_edit_is_written_as_the_course_writes_its_own(course):
    settings = chapter(course)
    made = load_named(settings)[2].edits
    folder = course.root / settings.mutants
    assert render_diffs(settings, made, folder) == [(folder / "s02.patch").read_text()]
    assert "a/ref/python/school/first.py" in render_diffs(settings, made, course.root)[0]


@pytest.mark.parametrize(
    ("source", "name"), [("ref/python", "python/school/first.py"), ("ref", "python/new.py")]
)
def test_a_file_is_named_as_in_the_manifest_or_else_from_the_source(course, source, name):
    settings = replace(chapter(course), source=(source,))
    edit = edit_between(SourceFile(f"ref/{name}", "x = 1\n"), "x = 2\n")
    assert f"+++ b/{name}\n" in render_diffs(settings, [edit], course.root / settings.mutants)[0]


def test_a_patch_that_deletes_a_file_is_judged_by_that_file(course):
    for mid, name in {"m01": "clip.c", "s01": "m.py"}.items():
        course.write({f"mutants/L1.2/{mid}.patch": f"--- {name}\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"})
    m01, s01, _ = load_named(chapter(course))
    assert m01.ignored.endswith("(clip.c)") and s01.broken.startswith("It deletes m.py")


def test_one_flag_proves_the_whole_course(course):
    report, done = course.report(
        "check", "--source", "ref", "--require-kinds", "golden", "--require-kinds", "unit"
    )
    assert done.stdout.endswith("OK: 2 chapters, 4 of 6 mutants caught, 2 ignored, 4 claims proved.\n")
    each = {"s01": "Killed", "s02": "Killed", "m01": "Ignored"}
    assert statuses(report) == {f"{name}/{mid}": each[mid] for name in ("L1.2", "L1.10") for mid in each}
    assert "test_both catches L1.2/s01" in report["caughtby"]["notes"][0]


@pytest.mark.parametrize(
    "flags", [["--mutants", "mutants/L1.2"], ["--tests", "tests/L1.2"], ["L1.2"]], ids=str
)
def test_a_false_claim_fails_its_chapter(course, flags):
    edit(course, "tests/L1.2/test_it.py", "CATCHES: s01", "CATCHES: s01, s02")
    report, done = course.report("check", "--source", "ref", *flags)
    [problem] = report["caughtby"]["problems"]
    assert (done.returncode, problem["kind"], len(statuses(report))) == (1, "false claim", 3)
    assert problem["message"].endswith("correct the claim in tests/L1.2/test_it.py:7.")


def test_add_and_refresh_keep_to_the_ways_of_the_course(course):
    assert course.run("refresh", "--source", "ref").stdout == "OK: 0 of 6 mutants updated.\n"
    course.git("init")
    course.git("add", ".")
    edit(course, "ref/python/school/first.py", "2 * x", "3 * x")
    done = course.run("add", "L1.2/s03", "--source", "ref")
    assert done.returncode == 0, done.stdout + done.stderr
    patch = (course.root / "mutants/L1.2/s03.patch").read_text()
    assert "--- a/python/school/first.py\n" in patch and "SOLUTION" not in patch
