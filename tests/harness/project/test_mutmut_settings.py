"""A project that is set up for mutmut needs no settings of ours."""

import pytest

from caughtby.cli import main
from caughtby.model.errors import UsageError
from caughtby.project.settings import load_settings

TOML = """
[tool.mutmut]
source_paths = ["pkg/"]
do_not_mutate = ["*/b.py"]
do_not_mutate_patterns = ['log\\.']
pytest_add_cli_args_test_selection = ["-m", "not slow", "checks"]
disable_mutation_types = ["string"]
max_stack_depth = 8
"""
CFG = """
[mutmut]
source_paths = pkg/
do_not_mutate = */b.py
do_not_mutate_patterns = log\\.
pytest_add_cli_args_test_selection =
    -m
    not slow
    checks
disable_mutation_types = string
Max_Stack_Depth = 8
"""


@pytest.fixture
def project(project):
    return project.write({"pkg/a.py": "", "pkg/b.py": "", "pkg/c.py": "", "tests/test_a.py": ""})


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": TOML},
        {"setup.cfg": CFG},
        {"setup.cfg": ("\ufeff" + CFG.replace("\n", " \r\n")).encode()},
    ],
)
def test_they_are_taken_and_init_converts_them(project, files):
    told = []
    settings = load_settings({}, project.write(files).root, tell=told.append)
    assert settings.source_files() == ["pkg/a.py", "pkg/c.py"]
    assert settings.pytest_args == ("-m", "not slow", "checks")
    assert (settings.exclude_lines, settings.operators) == (("log\\.",), "default,-string")
    assert "pytest-args = -m 'not slow' checks" in told[0]
    assert told[0].endswith("Not used: max_stack_depth.")

    assert main(["init", str(project.root)]) == 0
    assert load_settings({}, project.root, tell=told.append) == settings
    assert len(told) == 1


def test_mutmut_2_separates_paths_by_commas(project):
    project.write({"setup.cfg": "[mutmut]\npaths_to_mutate=pkg/a.py, pkg/b.py\ntests_dir=tests/\n"})
    settings = load_settings({}, project.root)
    assert (settings.source, settings.tests) == (("pkg/a.py", "pkg/b.py"), ("tests",))


def test_only_mutate_narrows_the_source(project):
    project.write({"pyproject.toml": '[tool.mutmut]\nonly_mutate = ["pkg/[ab].py"]'})
    assert load_settings({}, project.root).source == ("pkg/a.py", "pkg/b.py")


def test_our_settings_and_flags_come_first(project):
    assert load_settings({"source": ["tests"]}, project.write({"pyproject.toml": TOML}).root).source == (
        "tests",
    )
    assert load_settings({}, project.write({"pyproject.toml": TOML + "[tool.caughtby]"}).root).exclude == ()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"pyproject.toml": "[tool.mutmut]\nsource_paths = 3"}, "source_paths must be a list"),
        ({"pyproject.toml": "[tool.mutmut]\nonly_mutate = ['z*']"}, "matches no source file"),
        (
            {"pyproject.toml": "[tool.mutmut]\ndo_not_mutate_patterns = ['(']"},
            "tool.mutmut.*no regular expression",
        ),
        ({"setup.cfg": "[mutmut]\nsource_paths"}, "setup.cfg cannot be read"),
    ],
)
def test_bad_ones_are_refused(project, files, message):
    with pytest.raises(UsageError, match=message):
        load_settings({}, project.write(files).root)
