"""The first run on a project: in its own environment, with failing tests, with Django, or of scripts."""

import shlex
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest

CALC = {"calc.py": "def add(a, b):\n    return a + b\n"}
TEST = "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"
ALONE = """
import importlib.util, sys
from calc import add

def test_add():
    assert add(1, 2) == 3

def test_only_what_the_project_has():
    import jinja2
    assert jinja2.OLD and sys.prefix.endswith(".venv")
    assert not any(map(importlib.util.find_spec, ["msgspec", "psutil", "hypothesis", "libcst"]))
"""


def environment(folder, *packages):
    """A virtual environment with just these packages, linked from ours."""
    venv.create(folder, symlinks=True)
    installed = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for name in packages:
        spec = find_spec(name)
        origin = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        (installed / origin.name).symlink_to(origin)
        for record in origin.parent.glob(f"{name}-*.dist-info"):
            (installed / record.name).symlink_to(record)
    return installed


def offered_command(done):
    assert done.returncode == 3
    program, *arguments = shlex.split(done.stderr.splitlines()[-1])
    assert program == "caughtby"
    return arguments


def test_the_tests_run_in_the_projects_environment_and_see_nothing_of_ours(project):
    project.write(CALC | {"test_calc.py": ALONE}).env.pop("VIRTUAL_ENV", None)
    needed = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
    installed = environment(project.root / ".venv", *needed)
    (installed / "jinja2.py").write_text("OLD = True")
    before = set(installed.iterdir())

    report, done = project.report("score", "--audit=1", "--html", str(project.root.parent / "report.html"))
    assert "The tests run in" in done.stderr
    assert {
        (each["status"], each["caughtby"]["route"]) for each in report["files"]["calc.py"]["mutants"]
    } == {("Killed", "swap")}
    assert (report["caughtby"]["audited"], report["caughtby"]["disagreements"]) == (1, 0)
    assert set(installed.iterdir()) - {installed / "__pycache__"} == before

    assert "test_only_what_the_project_has" in project.run("score", "--python", sys.executable).stderr


def test_an_environment_that_shares_our_packages_keeps_them(project):
    test = TEST + "\nimport pytest\n\n@pytest.fixture\ndef one(): return 1\n\ndef test_one(one): pass\n"
    installed = environment(project.write(CALC | {"test_calc.py": test}).root.parent / "shared")
    (installed / "system.pth").write_text(sysconfig.get_path("purelib"))
    assert "OK: score 100.0%" in project.run("score", "--python", "../shared").stdout


def test_an_environment_without_pytest_is_passed_over_aloud(project):
    project.write(CALC | {"test_calc.py": TEST, ".venv": "../bare\r\n"}).env.pop("VIRTUAL_ENV", None)
    environment(project.root.parent / "bare")
    done = project.run("score")
    assert done.returncode == 0
    assert "bare has no pytest" in done.stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("""echo '["/x", "3.12.1", ".cpython-312.so", true]'""", "is Python 3.12.1, but caughtby"),
        ("exit 1", "is not a Python that runs"),
        (None, "has no pytest. Install"),
    ],
)
def test_a_python_that_cannot_serve_is_refused_with_the_remedy(project, script, message):
    python = project.write(CALC).root / "other"
    if script:
        python.write_text(f"#!/bin/sh\n{script}\n")
        python.chmod(0o755)
    else:
        environment(python)
    done = project.run("score", "--python", "./other")
    assert done.returncode == 2
    assert message in done.stderr


def test_the_offered_command_goes_on_without_failing_tests(project):
    failing = (
        "import pytest\n\n@pytest.mark.parametrize('text', ['$(a) b', 'c'])\ndef test_no(text): assert 0\n"
    )
    project.write(CALC | {"test_calc.py": TEST, "test_no.py": failing, "test_broken.py": "import absent\n"})
    done = project.run(*offered_command(project.run("score", "--fail-under=100", "--", "-x")))
    assert done.returncode == 0, done.stderr


def test_a_django_project_gets_the_arguments_that_pytest_needs(project):
    manage = "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site1.settings')\n"
    project.write({"manage.py": manage, "app/__init__.py": "A = 1\n", "app/tests.py": "def test_a(): pass\n"})
    done = project.run("score")
    assert offered_command(done) == ["score", "--", "--ds=site1.settings", "-o", "python_files=test*.py"]
    assert "install pytest-django" in done.stderr


def test_a_project_of_scripts_just_runs(project):
    test = """
        import subprocess, sys

        def test_it():
            assert subprocess.check_output([sys.executable, "scripts/show-sum.py"]) == b"7\\n"
    """
    done = project.write({"scripts/show-sum.py": "print(2 + 5)\n", "tests/test_it.py": test}).run("score")
    assert "OK: score 100.0%" in done.stdout, done.stderr
