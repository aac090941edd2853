import json
import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from caughtby.model.mutant import Edit, SourceFile
from caughtby.reports import github, html, junit, markdown, stryker, terminal
from caughtby.reports.diffs import Differ, diff_lines
from caughtby.reports.matrix import Matrix
from caughtby.reports.screen import Screen
from caughtby.reports.words import printable
from tests.harness import results
from tests.harness.results import HOSTILE, MISSED, automatic, case, caught, checked, edit, named, node, scored

SCHEMA = json.loads(
    (Path(__file__).parent / "stryker-schema/mutation-testing-report-schema.json").read_bytes()
)
CODE = st.text("ab \n\x0c\u2028é😀", max_size=30)


@st.composite
def edits(draw):
    before, old, new, after = (draw(CODE) for _ in range(4))
    return Edit(SourceFile("a.py", before + old + after), len(before), len(before + old), new)


def mutants_in(result):
    report = json.loads(stryker.render(result))
    return {
        mutant["id"]: mutant | {"file": path}
        for path, file in report["files"].items()
        for mutant in file["mutants"]
    }


def rendered_markdown(text):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    return ElementTree.fromstring(f"<body>{page}</body>")


@pytest.mark.parametrize("sample", results.SAMPLES)
def test_json_follows_the_published_schema(sample):
    result = sample()
    report = json.loads(stryker.render(result))
    jsonschema.validate(report, SCHEMA)
    assert sum(len(file["mutants"]) for file in report["files"].values()) == len(result.entries)


def test_json_statuses_killers_and_places():
    found = mutants_in(results.every_verdict())
    assert [found[id]["status"] for id in sorted(found)] == [
        *("Killed", "Killed", "Timeout", "Survived", "NoCoverage", "CompileError", "RuntimeError", "Ignored")
    ]
    assert found["s02-crash"]["killedBy"] == [node("test_law")]
    assert found["s02-crash"]["statusReason"] == "crash: assert 1 == 3"
    assert found["s06-broken"]["file"] == "mutants/s06-broken.patch"
    [other] = found["s03-hang"]["caughtby"]["otherEdits"]
    assert (other["file"], other["replacement"]) == ("pkg/limits.py", "2")


@given(edits())
def test_the_replacement_at_its_location_gives_the_mutated_file(change):
    file = json.loads(stryker.render(scored((automatic("m", change), MISSED))))["files"]["a.py"]
    [mutant], lines = file["mutants"], file["source"].split("\n")

    def offset(line, column):
        before = lines[line - 1].encode("utf-16-le")[: 2 * (column - 1)].decode("utf-16-le")
        return sum(len(text) + 1 for text in lines[: line - 1]) + len(before)

    start, end = offset(**mutant["location"]["start"]), offset(**mutant["location"]["end"])
    assert file["source"][:start] + mutant["replacement"] + file["source"][end:] == change.mutated


def test_json_columns_count_an_emoji_twice_as_the_viewer_does():
    change = edit("+", "-", SourceFile("a.py", "# 😀\nx = 'é😀' + y\n"))
    assert mutants_in(scored((automatic("m", change), MISSED)))["m"]["location"] == {
        "start": {"line": 2, "column": 11},
        "end": {"line": 2, "column": 12},
    }


def test_a_large_run_leaves_out_who_covers_what():
    wide = replace(MISSED, reached_by=tuple(f"t{number}" for number in range(1000)))
    rows = [(automatic(f"m{number}"), wide) for number in range(stryker.MOST_COVERAGE_PAIRS // 1000 + 1)]
    assert len(mutants_in(scored(*rows[:2]))["m0"]["coveredBy"]) == 1000
    assert "coveredBy" not in mutants_in(scored(*rows))["m0"]


@given(edits())
def test_applying_the_hunks_gives_the_mutated_lines(change):
    def lines_of(text):
        return text.removesuffix("\n").split("\n") if text else []

    lines = lines_of(change.file.text)
    for hunk in reversed(Differ().hunks(automatic("m", change))):
        removed, added = ([line[1:] for line in hunk.lines if line[0] == sign] for sign in "-+")
        span = slice(hunk.line - 1, hunk.line - 1 + len(removed))
        assert lines[span] == removed
        lines[span] = added
    assert lines == lines_of(change.mutated)


def test_a_survivor_prints_as_a_short_diff_at_its_line():
    result = scored(
        (automatic("calc.py:half:m", edit("// 2", "// 3")), MISSED), (automatic("n"), caught("test_add"))
    )
    assert terminal.render(result, Screen()) == (
        "calc.py:half: 1 of 1 mutant survived\n"
        "  calc.py:6: missed  calc.py:half:m\n"
        "    - return n // 2\n"
        "    + return n // 3\n"
        "\n"
        "File     Caught  Missed  Unreached  Not scored  Score\n"
        "calc.py       1       1          0           0  50.0%\n"
        "Total         1       1          0           0  50.0%\n"
        "\n"
        "OK: score 50.0% (1 of 2 caught, 1 missed).\n"
    )


def test_the_matrix_tells_the_ways_of_failing_apart():
    assert (
        "            s01 s02 s03 s04 s05 s06 s07 s08\n"
        "unit\n"
        "  test_add    A   !   .   .   .   .   .   .\n"
        "  test_idle   .   .   .   .   .   .   .   .\n"
        "property\n"
        "  test_law    .   c   t   .   .   .   .   .\n"
    ) in terminal.render(results.every_verdict(), Screen())


@pytest.mark.parametrize(("mutant_count", "test_count"), [(1, 1), (16, 12), (16, 100), (60, 12), (60, 100)])
@pytest.mark.parametrize("prefix", ["s", "a-mistake-with-a-long-name-"])
def test_the_matrix_fits_80_columns_and_loses_no_catch(mutant_count, test_count, prefix):
    names = [f"test_{number}_{'long_' * (number % 13)}name" for number in range(test_count)]
    rows = [
        (
            named(f"{prefix}{number:02}", title="a wordy title " * (number % 9)),
            caught(*names[number % test_count :: 7]),
        )
        for number in range(mutant_count)
    ]
    lines = (
        terminal.render(checked([case(name) for name in names], *rows), Screen())
        .split("Caught by one")[0]
        .splitlines()
    )
    grid = [line for line in lines if re.fullmatch(r"  test_\S+( +[a.])+", line)]
    assert max(map(len, lines)) <= 80
    assert sum(line.split().count("a") for line in grid) == sum(len(outcome.failures) for _, outcome in rows)


def test_a_wide_matrix_has_upright_labels_in_even_bands_without_idle_rows():
    tests = [case(f"test_{'long_' * 10}name"), case("test_b"), case("test_idle")]
    rows = [(named(f"s{n}"), caught(tests[n > 14].id)) for n in range(10, 19)]
    assert list(Matrix(checked(tests, *rows), Screen(60)).grid()) == [
        " " * 50 + " s s s s s",
        " " * 50 + " 1 1 1 1 1",
        " " * 50 + " 0 1 2 3 4",
        "  test_long_long_long_lon..ong_long_long_long_name a a a a a",
        "",
        " " * 50 + " s s s s",
        " " * 50 + " 1 1 1 1",
        " " * 50 + " 5 6 7 8",
        "  test_b".ljust(50) + " a a a a",
        "",
        "a assertion",
    ]


@pytest.mark.parametrize(("count", "partial", "shown"), [(40, False, 40), (41, False, 1), (2, True, 1)])
def test_idle_tests_get_rows_only_in_a_small_whole_matrix(count, partial, shown):
    result = checked(
        [case(f"test_{n}") for n in range(count)], (named("m"), caught("test_0")), partial=partial
    )
    assert sum("test_" in line for line in Matrix(result, Screen()).grid()) == shown


def test_a_long_title_wraps_beside_its_verdict():
    result = checked([], (named("s1", title="a well-worn " * 4), MISSED))
    assert list(Matrix(result, Screen(34)).mutants()) == [
        "s1  a well-worn a           missed",
        "    well-worn a well-worn",
        "    a well-worn",
    ]
    assert list(Matrix(result, Screen()).grid()) == []


def test_a_name_is_never_split_and_later_lines_stay_as_they_are():
    assert Screen(8).wrap("see a_long_name\n a b c d e") == ["see", "  a_long_name", "   a b c d e"]


@pytest.mark.parametrize(("idle", "end"), [(20, "t18, t19"), (21, "t18, t19,\n  and 1 more (see --html)")])
def test_a_long_insight_is_wrapped_and_cut(idle, end):
    result = checked([case(f"t{number:02}") for number in range(idle)], (named("m"), MISSED))
    assert (
        "nothing:\n  t00, t01, t02, t03, t04, t05,\n  t06, t07, t08, t09, t10, t11,\n"
        f"  t12, t13, t14, t15, t16, t17,\n  {end}\n"
    ) in terminal.render(result, Screen(31))


def test_each_later_hunk_says_where_it_is():
    file = SourceFile("a.py", "if a:\n    x = 1\n    y = 2\n    z = 3\n")
    mutant = named("m", edits=(edit("1\n    y = 2\n    z = 3", "0\n    y = 2\n    z = 0", file),))
    assert diff_lines(Differ().hunks(mutant)) == ["- x = 1", "+ x = 0", "@ a.py:4", "- z = 3", "+ z = 0"]


def test_the_page_cuts_long_lists_and_messages():
    names = [f"test_a[{number}]" for number in range(7)]
    rows = [(named(f"m{number}"), MISSED) for number in range(51)]
    page = html.render(checked([*map(case, names)], (named("a"), caught(*names, message="x" * 3000)), *rows))
    [cell] = json.loads(re.search('json">(.*)</script>', page)[1])["mutants"][0]["cells"].values()
    assert ([len(failure[2]) for failure in cell["failures"]], cell["more"]) == ([2000] * 5, 2)
    assert [failure[3] for failure in cell["failures"]] == [1000] * 5
    assert page.count("<li><strong>") == 50
    assert "And 1 more;" in page


def test_the_page_allows_its_own_script_alone():
    page = html.render(scored(since="main"))
    script = re.search("(?s)<script>(.*)</script>", page)[1]
    assert f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'" in page
    assert script.startswith('"use strict";\n')


def test_there_are_at_most_ten_annotations_of_a_level(tmp_path):
    assert github.annotations(results.large_score(180), tmp_path).count("\n") == 10


def test_columns_follow_their_labels_across_folders():
    rows = [(named(id), caught("test_add")) for id in ("a/s1-x", "a/s10-x", "b/s2-x")]
    assert "  s1  s2 s10\n" in terminal.render(checked([case("test_add")], *rows), Screen())


def test_catch_rates_are_printed_for_property_tests():
    tests, both = [case("test_add"), case("test_law", "property")], caught("test_add", "test_law")
    result = checked(tests, (named("s1"), both, both), (named("s2"), both, caught("test_add")))
    assert "Catch rates over 2 seeds:\n  test_law: 2/2 s1; 1/2 s2\n\n" in terminal.render(result, Screen())


def test_colour_adds_nothing_but_colour_and_users_text_adds_none():
    for result in (sample() for sample in results.SAMPLES):
        plain, coloured = (terminal.render(result, Screen(colour=colour)) for colour in (False, True))
        assert "\x1b" not in plain
        assert re.sub("\x1b\\[[0-9;]+m", "", coloured) == plain != coloured


def test_the_pitfall_table():
    assert (
        "| Pitfall | Symptom | Caught by |\n"
        "| --- | --- | --- |\n"
        "| 2. Raises (`s02`) |  | `test_law` |\n"
        "| 2. `s03-hang` |  | `test_law` |\n"
        "| 10. Subtracts (`s01`) | too small | **`test_add`** |\n"
        "| `s04-missed` |  | nothing: missed |\n"
    ) in markdown.render(results.every_verdict())


def test_markdown_does_not_change_with_timings_or_the_cache():
    slow = replace(caught("test_add"), seconds=9.0, cached=True, route="spawn", reached_by=())
    first, second = (
        checked([case("test_add")], (named("m"), outcome)) for outcome in (caught("test_add"), slow)
    )
    assert markdown.render(first) == markdown.render(second)


@given(st.text("a1 \n\\`*_[]()<>|&~#!;:/-=", min_size=1).filter(str.strip) | st.just(HOSTILE))
def test_text_in_a_markdown_table_stays_text(text):
    test = f"{text}/test_a.py::test_same"
    row = (named("m1", title="T", symptom=text), caught(test))
    result = checked([case(test), case("test_a.py::test_same")], row)
    [cells] = rendered_markdown(markdown.render(result)).findall("table/tbody/tr")
    shown = ["".join(cell.itertext()) for cell in cells]
    [name] = (function.name for function in result.tests if function.id in result.entries[0].catches)
    assert shown == ["T (m1)", *(" ".join(printable(part).split()) for part in (text, name))]
    assert {element.tag for element in cells.iter()} <= {"tr", "td", "code"}


def test_source_cannot_end_a_markdown_fence():
    change = edit("1", "2\n````\n<b>", SourceFile("a.py", "x = 1\n"))
    [block] = rendered_markdown(markdown.render(scored((automatic("m", change), MISSED)))).findall("pre/code")
    assert block.text == "- x = 1\n+ x = 2\n+ ````\n+ <b>\n"


def test_junit_has_a_case_for_each_mutant_and_the_gate():
    [suite] = ElementTree.fromstring(junit.render(results.every_verdict()))
    assert [test[0].tag for test in suite] == [
        *("system-out", "failure", "system-out", "failure", "failure", "error", "error", "skipped", "failure")
    ]
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["9", "4", "2", "1"]


def test_junit_skips_known_survivors_and_keeps_text_as_text():
    [suite] = ElementTree.fromstring(
        junit.render(scored((automatic("m"), MISSED), baseline=("m",), baseline_file="b"))
    )
    assert [[child.tag for child in test] for test in suite] == [["skipped"], []]
    [suite] = ElementTree.fromstring(junit.render(results.hostile_check()).encode())
    assert suite[0].get("name") == f"one {printable(HOSTILE)}"


def test_the_page_holds_users_text_only_escaped_and_loads_nothing():
    page = html.render(results.hostile_check())
    assert "<img" not in page
    assert page.count("</script>") == 2
    assert not re.search(r"https?://|url\(|@import|<link", page)


def test_annotations_point_into_the_checkout_and_escape_what_they_quote(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    change = edit("1", "2 % 3", SourceFile("a,b:c.py", "\nx = 1\n"))
    assert github.annotations(scored((automatic("m", change), MISSED)), tmp_path.resolve() / "sub") == (
        "::warning file=sub/a%2Cb%3Ac.py,line=2,title=caughtby%3A missed::"
        "m: no test fails on this change.%0A- x = 1%0A+ x = 2 %25 3\n"
    )


def test_a_step_summary_stays_under_githubs_limit():
    summary = github.step_summary(results.large_score(30_000))
    assert len(summary.encode()) < 2**20
    assert "| **Total** | 20000 | 10000 |" in summary
    assert summary.count("```diff") * 2 == summary.count("```")
    assert "too long for a summary" in summary
