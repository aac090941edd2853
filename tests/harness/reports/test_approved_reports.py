"""Every report of a few made-up results, whole. To change one, read the new text and copy it to approved/."""

import json
import re
from importlib.resources import files
from pathlib import Path

import pytest
from msgspec.structs import replace

from caughtby.commands.merge import merge
from caughtby.judge import chapters
from caughtby.judge.claims import judge_check
from caughtby.judge.evidence import Rules, Scope, Shard
from caughtby.judge.gate import judge_score
from caughtby.model.mutant import SourceFile
from caughtby.model.outcome import Disagreement, Failure, Outcome, Verdict
from caughtby.project.settings import Settings
from caughtby.reports import github, html, junit, markdown, stryker, terminal
from caughtby.reports.screen import Screen
from tests.harness.results import (
    MISSED,
    UNREACHED,
    automatic,
    case,
    caught,
    checked,
    edit,
    every_verdict,
    evidence,
    named,
    node,
    scored,
)

APPROVED = Path(__file__).parent / "approved"
STYLES = {"0": "/", "1": "bold", "2": "dim", "31": "red", "32": "green", "33": "yellow"}
SHOP = SourceFile(
    "shop/prices.py",
    "@cache\nclass Till:\n    def total(self, n):  # in cents\n        if n and n > 1:\n"
    '            n -= 1\n\n        label = "sum"\n        return n\n',
)


def on_three_seeds():
    tests = [
        case("test_add[1]", "unit", line=3, summary="Adds."),
        case("test_add[2]", "unit", line=3),
        case("test_law", "property", line=9),
        case("test_drawn", "golden", line=1, generated=True),
    ]
    three = caught("test_add[2]", "test_law", "test_drawn")
    outside = Outcome(Verdict.CAUGHT, (Failure("", "crash"),), route="import", seconds=1.2346, cached=True)
    two_places = edit(
        'n and n > 1:\n            n -= 1\n\n        label = "sum"',
        "n:\n            n -= 1\n\n        label = 0",
        SHOP,
    )
    return checked(
        tests,
        (named("sums/off-by-one", "test_law", title="Off by one", edits=(two_places,)), three, three, three),
        (named("sums/lucky", "test_law", pitfall="1"), three, caught("test_add[1]"), caught("test_add[1]")),
        (named("sums/sometimes", "test_lwa"), caught("test_drawn"), MISSED, caught("test_drawn")),
        (named("exits"), outside, outside, outside),
        require_kinds=("property", "golden"),
        full_claims=True,
        run={"seconds": 0.5},
    )


def against_a_baseline():
    long = edit(
        "1", "1\n" + "".join(f"x{n} = 0\n" for n in range(13)), SourceFile("a/" * 30 + "b.py", "x = 1\n")
    )
    return scored(
        (automatic("killed"), caught("test_add", how="crash")),
        (automatic("known", edit("// 2", "// 3")), MISSED),
        (automatic("new", edit("> 1", ">= 1", SHOP)), MISSED),
        (automatic("far", long), UNREACHED),
        (automatic("same"), MISSED),
        (automatic("lost"), Outcome(Verdict.UNDECIDED)),
        run={
            "flaky": (node("test_b"), node("test_a")),
            "audited": 2,
            "disagreements": (Disagreement("killed", caught("test_add", "test_law"), MISSED),),
        },
        since="main",
        fail_under=90.5,
        baseline=("known", "killed", "gone"),
        baseline_file="known.toml",
        stale=("gone",),
        accepted={"same": "both branches return 1"},
    )


def a_course():
    def chapter(*rows):
        return evidence("check", [case("test_add")], rows)

    scope = Scope(command="check", chapters=("sums", "products", "elsewhere", "rust", "red"))
    parts = {
        "sums": chapter((named("s01", "test_add"), caught("test_add"))),
        "products": chapter((named("s01"), MISSED), (named("s02"), UNREACHED)),
        "rust": chapters.not_run(scope, [named("s01", ignored="not Python")], ""),
        "red": chapters.not_run(scope, [named("s01", "test_add")], "The tests of red fail."),
    }
    return judge_check(chapters.join(scope, parts, None), Rules())


def a_shard():
    rows = [(automatic("a"), caught("test_add")), (automatic("b", edit("// 2", "// 3")), MISSED)]
    whole = evidence("score", [case("test_add")], rows)
    return judge_score(replace(whole, shard=Shard(1, 1, {"source": "abc"})), Rules(fail_under=70))


def in_colour(result):
    text = terminal.render(result, Screen(colour=True))
    return re.sub("\x1b\\[([0-9;]+)m", lambda m: f"<{' '.join(map(STYLES.get, m[1].split(';')))}>", text)


def one_item_a_line(text):
    """Valid JSON, broken only before the objects of a list, so that a diff of it can be read."""
    return json.dumps(json.loads(text)).replace("[{", "[\n{").replace("}, {", "},\n{") + "\n"


def page(result):
    """Without what every page has: its style, its script and the template's fixed lines."""
    text = re.sub(r"(?s)<(style|script)>.*?</\1>|sha256-[^']*", "...", html.render(result))
    text = re.sub(r'(?<=application/json">).*(?=</script>)', lambda m: one_item_a_line(m[0]), text)
    fixed = files("caughtby.reports").joinpath("page/page.html").read_text(encoding="utf-8").split("\n")
    return "".join(f"{line}\n" for line in text.split("\n") if line not in fixed)


RENDERERS = {
    "txt": in_colour,
    "md": github.step_summary,
    "xml": junit.render,
    "json": lambda result: one_item_a_line(stryker.render(result)),
    "html": page,
    "log": lambda result: github.annotations(result, Path.cwd()),
}
RESULTS = {
    "check": (every_verdict, RENDERERS),
    "seeds": (on_three_seeds, ["txt", "md", "json", "html"]),
    "score": (against_a_baseline, RENDERERS),
    "course": (a_course, ["txt"]),
    "shard": (a_shard, ["txt", "md", "json"]),
}


@pytest.mark.parametrize("name", [f"{name}.{form}" for name, (_, forms) in RESULTS.items() for form in forms])
def test_a_report_is_as_approved(name, tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    result, form = name.split(".")
    text = RENDERERS[form](RESULTS[result][0]())
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert text == (APPROVED / name).read_text(encoding="utf-8"), f"the new text is in {tmp_path / name}"


def test_a_stored_shard_of_format_1_still_merges(tmp_path):
    merged = merge(Settings(root=tmp_path), [APPROVED.with_name("stored-shard-format-1.json")])
    assert merged.entries == a_shard().entries
    assert merged.summary == "FAILED: score 50.0% (1 of 2 caught, 1 missed); needs 70%."


def test_the_markdown_report_is_the_step_summary_without_notes():
    result = against_a_baseline()
    assert github.step_summary(result).startswith(markdown.render(result) + "\nNote: ")
