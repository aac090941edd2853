import os
import sys

import pytest

from caughtby.model.errors import UsageError
from caughtby.project.settings import Settings
from caughtby.reports import github, html, junit, markdown, stryker, terminal
from caughtby.reports.publish import publish
from caughtby.reports.screen import Screen
from tests.harness.results import every_verdict, half_caught, shard_of


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "NO_COLOR", "TERM"):
        monkeypatch.delenv(name, raising=False)


def test_each_report_goes_to_its_file(tmp_path, capsys):
    publish(every_verdict(), Settings(root=tmp_path, json="j", junit="u", markdown="m", html="deep/h"))
    for name, report in {"j": stryker, "u": junit, "m": markdown, "deep/h": html}.items():
        assert (tmp_path / name).read_text(encoding="utf-8") == report.render(every_verdict())
    assert capsys.readouterr().out == terminal.render(every_verdict(), Screen())


def test_a_file_that_cannot_be_written_does_not_lose_the_printout(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="Cannot write"):
        publish(every_verdict(), Settings(root=tmp_path, json="file/report.json"))
    assert capsys.readouterr().out == terminal.render(every_verdict(), Screen())


@pytest.mark.parametrize("is_shard", [False, True])
def test_on_github_the_printout_is_inert_and_only_a_whole_run_annotates(
    tmp_path, capsys, monkeypatch, is_shard
):
    summary, result = tmp_path / "summary", shard_of(half_caught(), 2, 2) if is_shard else half_caught()
    summary.write_text("earlier\n")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    publish(result, Settings(root=tmp_path))
    annotations, _, rest = capsys.readouterr().out.partition("::stop-commands::")
    token, _, printout = rest.partition("\n")
    assert len(token) == 32
    assert printout == f"{terminal.render(result, Screen())}::{token}::\n"
    assert annotations == ("" if is_shard else github.annotations(result, tmp_path))
    assert summary.read_text() == "earlier\n" + ("" if is_shard else github.step_summary(result))


def test_a_step_summary_that_cannot_be_written_says_where(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path))
    with pytest.raises(UsageError, match="Check GITHUB_STEP_SUMMARY"):
        github.append_step_summary(every_verdict())


@pytest.mark.parametrize(
    ("is_terminal", "columns", "environment", "expected"),
    [
        (False, 120, {}, Screen(80, False)),
        (True, 120, {}, Screen(120, True)),
        (True, 20, {"TERM": "xterm"}, Screen(60, True)),
        (True, 120, {"NO_COLOR": "1"}, Screen(120, False)),
        (True, 120, {"TERM": "dumb"}, Screen(120, False)),
    ],
)
def test_width_and_colour_follow_the_terminal(
    capsys, monkeypatch, is_terminal, columns, environment, expected
):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    for name, value in (environment | {"COLUMNS": str(columns)}).items():
        monkeypatch.setitem(os.environ, name, value)
    assert Screen.of_stdout() == expected
