"""A report or a baseline replaces only an earlier one."""

import os
import subprocess
import sys

import pytest

from caughtby.model.errors import UsageError
from caughtby.project.settings import load_settings
from caughtby.reports.baseline import write_baseline
from caughtby.reports.destinations import check_destinations
from caughtby.reports.publish import write_reports
from tests.harness.results import every_verdict, half_caught

REPORTS = {name: f"out/{name}" for name in ("json", "html", "junit", "markdown")}
FILES = {
    "m.py": "def f(x):\n    return x + 1\n",
    "test_m.py": "from m import f\n\ndef test_f():\n    assert f(1) == 2\n",
    "pkg/__init__.py": "",
    "mutants/a.patch": "",
    "pitfalls.md": "# Pitfalls\n\nMy own notes.\n",
    "package.json": '{"name": "caughtby"}\n',
    "index.html": "<!doctype html><title>Mine</title>\n",
    "junit.xml": '<?xml version="1.0"?><testsuites><testsuite name="pytest"/></testsuites>\n',
    "notes.toml": "# only a comment\n",
    "word.txt": "word\n",
    "../notes.md": "Notes beside the project.\n",
}


def check(project, **flags):
    check_destinations(load_settings(flags, project.root), update_baseline=True)


@pytest.mark.parametrize("name", [*REPORTS, "baseline"])
@pytest.mark.parametrize(
    "path", [*FILES, "pyproject.toml", "conftest.py", "caughtby-accepted.toml", ".git/new", "pkg"]
)
def test_any_other_file_is_refused_by_its_name_or_through_a_link(project, name, path):
    project.write(FILES)
    (link := project.root.parent / "link").symlink_to(project.root / path)
    for spelling in (path, str(link)):
        with pytest.raises(UsageError, match=f"Give --{name}, or its setting, another path"):
            check(project, **{name: spelling})


def test_two_outputs_cannot_share_a_file(project):
    (project.root / "alias").symlink_to("out")
    with pytest.raises(UsageError, match="is also the JSON report"):
        check(project, json="out/a", html="alias/a")
    with pytest.raises(UsageError, match="is also the baseline"):
        check_destinations(load_settings({"json": "a", "baseline": "a"}, project.root))


@pytest.mark.parametrize("result", [every_verdict, half_caught])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_earlier_output_gives_way_to_its_own_sort_only(project, result, newline):
    outputs = REPORTS | {"baseline": "out/baseline"}
    write_reports(result(), load_settings(REPORTS, project.root))
    write_baseline(project.root / "out/baseline", ["m.py:f:abcdef"])
    for file in (project.root / "out").iterdir():
        file.write_bytes(file.read_bytes().replace(b"\n", newline))
    check(project, **outputs)
    for name in outputs:
        for other in outputs.keys() - {name}:
            with pytest.raises(UsageError, match="something other than an earlier"):
                check(project, **{name: outputs[other]})


def test_empty_files_devices_and_a_placeholder_outside_the_project_are_taken(project):
    project.write({"empty.md": "", "../report.json": "earlier"})
    check(project, markdown="empty.md", json="../report.json", html=os.devnull, junit=os.devnull)


@pytest.mark.parametrize(
    "args",
    [["score"], ["check"], ["merge", "1.json"], ["score", "--html=", "--baseline=v.py", "--update-baseline"]],
)
def test_each_command_refuses_before_it_runs_anything(project, args):
    project.write(FILES | {"pyproject.toml": '[tool.caughtby]\nhtml = "m.py"\n', "v.py": "version = 1\n"})
    done = project.run(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert ".py is a name for code" in done.stderr
    assert (project.root / "m.py").read_text() == FILES["m.py"]
    assert not (project.root / ".caughtby").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_standard_output_is_added_to_when_it_is_a_file(project):
    project.write({name: FILES[name] for name in ("m.py", "test_m.py")} | {"log": "an earlier step\n"})
    with (project.root / "log").open("a") as log:
        command = [sys.executable, "-m", "caughtby", "score", "--markdown", "/dev/stdout"]
        subprocess.run(command, cwd=project.root, env=project.env, stdout=log, check=True)
    text = (project.root / "log").read_text()
    assert text.startswith("an earlier step\n# Mutation score\n")
    assert text.count("OK: score 100") == 2
