import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from caughtby.cli import main
from caughtby.commands import init as initialize
from caughtby.mutants.named.load import load_named
from caughtby.project.settings import load_settings

REPOSITORY = Path(__file__).parents[3]


def tree(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return project.write({"src/pkg/__init__.py": "X = 1\n", "tests/test_x.py": ""})


@pytest.mark.parametrize(
    "before",
    [
        b"",
        b"[tool.ruff]  # why\nx=[ 1,2 ]\n\n[project]\nname='a'",
        b"\xef\xbb\xbf# mine\r\n[tool.a]\r\nb = 1\r\n",
    ],
)
def test_settings_are_added_below_what_was_there(here, before, capsys):
    here.write({"pyproject.toml": before})
    assert main(["init"]) == 0
    after = (here.root / "pyproject.toml").read_bytes()
    assert after.startswith(before)
    assert after.count(b"\r\n") == (after.count(b"\n") if b"\r\n" in before else 0)
    settings = load_settings({}, here.root)
    assert (settings.source, settings.tests) == (("src",), ("tests",))
    assert "caughtby score" in capsys.readouterr().out
    assert main(["init"]) == 0
    assert (here.root / "pyproject.toml").read_bytes() == after


def test_a_folder_inside_a_project_becomes_a_project_of_its_own(here):
    here.write({"chapter/code/a.py": ""})
    assert main(["init", "chapter", "--source", "chapter/code", "--require-kinds", "golden"]) == 0
    settings = load_settings({}, here.root / "chapter")
    assert (settings.root.name, settings.source, settings.require_kinds) == (
        "chapter",
        ("code",),
        ("golden",),
    )


@pytest.mark.parametrize(
    ("before", "args", "why"),
    [
        ("[tool", [], "not valid TOML"),
        ("tool = {a = 1}", [], "Put these settings in it"),
        ("", ["--source", "scr"], "does not exist"),
        ("[tool.caughtby]", ["--source", "src"], "has settings already"),
        ("", ["--example", "t5"], "Nothing was written"),
    ],
)
def test_a_refusal_changes_nothing(here, before, args, why, capsys):
    files = tree(here.write({"pyproject.toml": before}).root)
    assert main(["init", *args]) == 2
    assert why in capsys.readouterr().err
    assert tree(here.root) == files


def test_the_example_is_a_whole_project(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(initialize, "distributions", lambda name: [name] * (name != "torch"))
    assert main(["init", "--example", "t5", str(tmp_path)]) == 0
    assert "need torch, which" in capsys.readouterr().out
    ours = load_named(load_settings({}, REPOSITORY))
    assert ours and load_named(load_settings({}, tmp_path)) == ours
    tools = tomllib.loads((tmp_path / "pyproject.toml").read_text())["tool"]
    assert tools["pytest"]["ini_options"]["testpaths"] == ["tests/t5"]
    assert tools["mutmut"]["mutants_dir"] != "mutants"
    assert not [path for path in tree(tmp_path) if "__pycache__" in path or "harness" in path]


def test_a_wheel_built_from_the_sdist_carries_the_same_example(tmp_path):
    def run(*args, cwd, **env):
        subprocess.run(
            [sys.executable, *args], cwd=cwd, env=os.environ | env, check=True, capture_output=True
        )

    run("-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path, cwd=REPOSITORY)
    run("-m", "tarfile", "-e", next(tmp_path.glob("*.tar.gz")), cwd=tmp_path)
    [unpacked] = tmp_path.glob("caughtby-*/")
    run("-m", "compileall", "impl", cwd=unpacked)
    run("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=unpacked)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.partition("/")[0] for name in wheel.namelist() if ".dist-info" not in name} == {
            "caughtby"
        }
        assert not [name for name in wheel.namelist() if "__pycache__" in name]
        wheel.extractall(tmp_path / "site")
    run("-m", "caughtby", "init", "--example", "t5", "installed", cwd=tmp_path, PYTHONPATH="site")
    initialize.copy_example("t5", tmp_path / "editable")
    assert tree(tmp_path / "installed") == tree(tmp_path / "editable")


def test_an_extra_is_looked_for_by_the_names_that_pip_uses(tmp_path, monkeypatch):
    extra = "[project.optional-dependencies]\nt5 = ['markdown-it-py>=1', 'not-installed<2']\n"
    (tmp_path / "pyproject.toml").write_text(extra)
    monkeypatch.setattr(initialize, "_example_folder", lambda _: tmp_path)
    assert initialize.missing_extra("t5") == ["not-installed"]
