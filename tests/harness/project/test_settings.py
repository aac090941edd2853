import os
import sys

import pytest

from caughtby.model.errors import UsageError
from caughtby.project.files import MAX_FILE_BYTES, read_source
from caughtby.project.layout import guess_source
from caughtby.project.settings import load_settings

CLEAN = '[tool.caughtby]\nsource = ["src/pkg"]\nfail-under = 90\nisolation = "spawn"\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("fail-under", "Fail_Under").replace("caughtby", "CaughtBy"),
        CLEAN.replace('"spawn"', '" Spawn "').replace("90", '"90"'),
        CLEAN.replace('["src/pkg"]', "'.\\src\\pkg\\ '"),
    ],
)
def test_settings_as_people_save_them(project, saved):
    settings = load_settings({}, project.write({"pyproject.toml": saved.encode()}).root)
    assert (settings.source, settings.fail_under, settings.isolation) == (("src/pkg",), 90, "spawn")


@pytest.mark.parametrize(
    ("saved", "complaint"),
    [
        ("[tool.caughtby]\nsorce = []", "no setting 'sorce'"),
        ("[tool.caughtby]\njobs = -1", "bad value for jobs"),
        ("[tool.caughtby]\nfail-under = nan", "bad value for fail-under"),
        ("[tool.caughtby]\nroot = '/'", "no setting 'root'"),
        ("[tool.caughtby]\nfail-under = 1\nfail_under = 2", "twice"),
        ("[tool.caughtby\n", "not valid TOML"),
        ("[[tool.caughtby]]\n", r"one \[tool.caughtby\] heading"),
    ],
)
def test_bad_settings_name_the_file_and_the_fault(project, saved, complaint):
    with pytest.raises(UsageError, match=f"pyproject.toml.*{complaint}"):
        load_settings({}, project.write({"pyproject.toml": saved}).root)


def test_flags_override_the_file_and_are_relative_to_where_you_are(project):
    project.write({"pyproject.toml": CLEAN, "src/pkg/a.py": ""})
    settings = load_settings({"source": ["a.py"], "json": "out.json"}, project.root / "src/pkg")
    assert (settings.source, settings.json, settings.fail_under) == (
        ("src/pkg/a.py",),
        "src/pkg/out.json",
        90,
    )


@pytest.mark.parametrize(
    ("files", "source", "mutated"),
    [
        (["src/pkg/a.py", "setup.py", "tests/test_a.py"], ("src",), ["src/pkg/a.py"]),
        (["pkg/__init__.py", "pkg/tests/helper.py", "docs/conf.py"], ("pkg",), ["pkg/__init__.py"]),
        (["calc.py", "test_calc.py", "conftest.py", "env/pyvenv.cfg", "env/x.py"], ("calc.py",), ["calc.py"]),
        (["space/calc.py", "scripts/run.py"], ("space",), ["space/calc.py"]),
    ],
)
def test_the_source_that_is_chosen(project, files, source, mutated):
    project.write(dict.fromkeys(files, ""))
    assert guess_source(project.root) == source
    assert load_settings({"source": list(source)}, project.root).source_files() == mutated


@pytest.mark.parametrize(
    "saved", [b"x = '\xc3\xa9'\r\n", b"\xef\xbb\xbfx = '\xc3\xa9'\n", b"# coding: latin-1\nx = '\xe9'\n"]
)
def test_source_is_written_back_as_it_was_saved(project, saved):
    file = read_source(project.write({"a.py": saved}).root, "a.py")
    assert file.text.endswith("x = 'é'\n")
    assert file.encode(file.text) == saved


def test_a_file_over_the_limit_is_refused(project):
    with pytest.raises(UsageError, match="over the limit"):
        read_source(project.write({"a.py": b"#" * (MAX_FILE_BYTES + 1)}).root, "a.py")


@pytest.mark.parametrize(
    ("command", "name", "path"),
    [
        ("score", "accepted", "nope.toml"),
        ("score", "accepted", "caughtby-accepted.toml"),
        ("score", "pythonpath", "nope"),
        ("refresh", "mutants", "nope"),
        ("learn tests", "mutants", "nope"),
    ],
)
def test_an_input_that_is_named_must_exist(project, command, name, path):
    flagged = project.write({"m.py": "x = 1\n"}).run(*command.split(), f"--{name}", path)
    stored = project.write({"pyproject.toml": f'[tool.caughtby]\n{name} = "{path}"\n'}).run(*command.split())
    for done, where in ((flagged, f"--{name}"), (stored, f"the setting {name}")):
        assert done.returncode == 2
        assert f"{where} names {project.root / path}, which does not exist" in done.stderr


def test_a_default_input_may_be_absent_and_an_empty_one_means_none(project):
    assert load_settings({}, project.root, ["accepted", "mutants"]).accepted == "caughtby-accepted.toml"
    assert load_settings({"accepted": ""}, project.root, ["accepted"]).accepted == ""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize(
    ("command", "name"),
    [("score", b"src/caf\xe9.py"), ("score", b"src/caf\xe9/a.py"), ("refresh", b"mutants/caf\xe9.patch")],
)
def test_a_name_that_is_not_utf8_is_refused(project, command, name):
    done = project.write({"src/m.py": "x = 1\n", os.fsdecode(name): "y = 1\n"}).run(command)
    assert done.returncode == 2
    assert f"{name.decode(errors='backslashreplace')} is not UTF-8. Rename it." in done.stderr
