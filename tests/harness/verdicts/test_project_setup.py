"""Layouts, installs, pytest settings and file encodings."""

import shutil
import subprocess
import sys

import pytest

SOURCE = "def low():\n    return 11\n\ndef high():\n    return 21\n"

# The source file, the name it is imported by, the test file, and any empty files.
LAYOUTS = {
    "src": ("src/pkg/calc.py", "pkg.calc", "tests/test_calc.py", "src/pkg/__init__.py"),
    "flat": ("pkg/calc.py", "pkg.calc", "tests/test_calc.py", "pkg/__init__.py"),
    "namespace": ("space/pkg/calc.py", "space.pkg.calc", "tests/test_calc.py"),
    "namespace_in_src": ("src/space/calc.py", "space.calc", "tests/test_calc.py"),
    "package_named_src": ("src/calc.py", "src.calc", "tests/test_calc.py", "src/__init__.py"),
    "tests_in_the_package": (
        "pkg/calc.py", "pkg.calc", "pkg/tests/test_calc.py", "pkg/__init__.py", "pkg/tests/__init__.py"
    ),
}  # fmt: skip


def lay_out(situation, layout):
    path, module, test_path, *empty = LAYOUTS[layout]
    files = {test_path: situation.test_file(module=module), **dict.fromkeys(empty, "")}
    return situation.write(tests="", path=path, files=files)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(situation, layout):
    lay_out(situation, layout).agree()


@pytest.mark.parametrize(("layout", "chosen"), [("src", "src"), ("flat", "pkg")])
def test_no_settings_at_all(situation, layout, chosen):
    (situation.root / "pyproject.toml").unlink()
    assert lay_out(situation, layout).statuses("score") == ["Killed", "Survived"]
    assert any("source" in line.lower() and chosen in line for line in situation.output.splitlines())


def test_editable_install_by_path(situation):
    situation.import_from(situation.root / "src")
    situation.env["PYTHONDONTWRITEBYTECODE"] = "1"
    lay_out(situation, "src").agree()


def test_editable_install_by_finder(situation):
    """As setuptools makes one: a finder that maps the package's name to its folder."""
    (situation.outside / "sitecustomize.py").write_text(
        "import sys\n"
        "from importlib.machinery import PathFinder\n"
        "class Finder:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'pkg':\n"
        f"            return PathFinder.find_spec(name, [{str(situation.root / 'src')!r}])\n"
        "sys.meta_path.append(Finder)\n"
    )
    situation.import_from(situation.outside)
    lay_out(situation, "src").agree()


def test_installed_copy_on_the_path(situation):
    shutil.copytree(lay_out(situation, "src").root / "src", situation.outside / "site")
    situation.import_from(situation.outside / "site")
    situation.agree()


@pytest.mark.parametrize("isolation", ["auto", "spawn"])
def test_installed_copy_that_the_tests_insist_on(situation, isolation):
    shutil.copytree(lay_out(situation, "src").root / "src", situation.outside / "site")
    situation.project.write(
        {"conftest.py": "import os, sys\nsys.path.insert(0, os.environ['OUTSIDE'] + '/site')\n"}
    )
    done = situation.project.run("score", "--isolation", isolation)
    assert done.returncode == 3
    assert str(situation.outside / "site" / "pkg") in done.stderr


def test_source_imported_by_its_absolute_path(situation):
    conftest = f"import sys\nsys.path.insert(0, {str(situation.root / 'src')!r})\n"
    lay_out(situation, "src").project.write({"conftest.py": conftest})
    done = situation.project.run("score")
    assert done.returncode == 3
    assert "absolute path" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        "--import-mode=importlib",
        "-p pytest_cov --cov=calc --cov-fail-under=100 --cov-report=xml",
        "-p xdist -n auto",
        "-p randomly",
        "-x",
        "--junitxml=out.xml --lf",
    ],
)
def test_addopts(situation, options):
    tests = """
        def test_low():
            assert calc.low() == 11

        def test_both():
            assert calc.high() > 0 and calc.low() == 11
    """
    source = f"{SOURCE}\ndef never_run():\n    pass\n"
    situation.write(source, tests, ini=f"addopts = {options}").agree(caught={11: ["test_low", "test_both"]})


def test_every_installed_plugin_at_once(situation):
    del situation.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    situation.write(ini="filterwarnings = error\nasyncio_default_fixture_loop_scope = function").agree()


def test_warnings_as_errors(situation):
    situation.write(
        tests="""
        import warnings

        def test_low():
            if calc.low() != 11:
                warnings.warn("changed", DeprecationWarning)

        def test_high():
            assert calc.high() > 0
        """,
        ini="filterwarnings = error",
    ).agree()


@pytest.mark.parametrize(
    "saved",
    [
        f"WORD = 'é'  # pragma: no mutate\n{SOURCE}".replace("\n", "\r\n").encode("utf-8-sig"),
        f"# coding: latin-1\nWORD = 'é'  # pragma: no mutate\n{SOURCE}".encode("latin-1"),
        f"WORD = 'é'  # pragma: no mutate\n\f\n# \u2028\n{SOURCE}# end".encode(),
    ],
    ids=["crlf_and_bom", "coding_line", "odd_line_breaks_and_no_final_newline"],
)
def test_source_as_it_was_saved(situation, saved):
    tests = """
        def test_low():
            assert calc.low() == 11

        def test_high():
            assert calc.high() > 0 and calc.WORD == "é"
    """
    situation.write(SOURCE, tests).name(11).write(saved, tests)
    for isolation in ("auto", "spawn"):
        assert situation.statuses("score", "--isolation", isolation) == ["Killed", "Survived"]
    assert situation.statuses("check") == ["Killed"]
    assert (situation.root / "calc.py").read_bytes() == saved


def test_paths_with_spaces(situation):
    situation.root = situation.project.root = situation.root.rename(
        situation.root.with_name("my [é] project")
    )
    situation.write(tests="", path="my code/calc.py", files={"my tests/test_calc.py": situation.test_file()})
    situation.agree("--source", "my code", "--tests", "my tests", "--pythonpath", "my code")


def test_running_from_a_subfolder(situation):
    lay_out(situation, "src").agree("--source", "../src/pkg", "--tests", ".", cwd="tests")


def test_stale_bytecode_in_the_project(situation):
    situation.write()
    command = [sys.executable, "-m", "compileall", "--invalidation-mode", "unchecked-hash", "-q", "."]
    subprocess.run(command, cwd=situation.root, check=True)
    situation.agree()
