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
    situation.agree()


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


@pytest.mark.parametrize("folder", ["os.path.dirname(__file__) + '/../src'", "'./src'", "'link'"])
def test_source_imported_by_a_roundabout_path(situation, folder):
    source = """
        HIGH = 21

        def low(value=31):
            return 11 + value - 31  # pragma: no mutate

        def high():
            return HIGH
    """
    files = {"tests/conftest.py": f"import os, sys\nsys.path.insert(0, {folder})\n"}
    situation.write(source, "", {**files, "tests/test_calc.py": situation.test_file()}, path="src/calc.py")
    (situation.root / "link").symlink_to("src")
    situation.agree(caught={11: ["test_low"], ("=31", "=32"): ["test_low"]})
    assert situation.routes[("=31", "=32")] == "swap"


def test_source_loaded_from_its_file(situation):
    """It is not in sys.modules. The mutant leaves a mark in it, which only a later test sees."""
    tests = """
        import importlib.machinery, importlib.util

        loader = importlib.machinery.SourceFileLoader("tool", "calc.py")
        calc = importlib.util.module_from_spec(importlib.util.spec_from_loader("tool", loader))
        loader.exec_module(calc)

        def test_first():
            if calc.low() != 11:
                calc.mark = True

        def test_low():
            assert not hasattr(calc, "mark") and calc.high() > 0
    """
    situation.write(tests="", files={"test_calc.py": tests}).agree()


def test_functions_that_the_project_hides_from_the_collector(situation):
    source = (
        "import gc\n\ndef low(value=11):\n    return value\n\ndef high():\n    return 21\n\ngc.freeze()\n"
    )
    tests = "def test_low():\n    assert calc.low() == 11\n\ndef test_high():\n    assert calc.high() == 21"
    situation.write(source, tests).agree(caught={11: ["test_low"], 21: ["test_high"]}, missed=())


def in_a_larger_repository(situation):
    """Pytest's settings, a conftest file and its helper lie two folders above the project."""
    top = situation.root
    situation.project.write(
        {
            "pytest.ini": "[pytest]\npythonpath = helpers\n",
            "conftest.py": "from expected import low",
            "helpers/expected.py": "import pytest\n\n@pytest.fixture\ndef low():\n    return [11]\n",
            "packages/calc/pyproject.toml": "",
        }
    )
    situation.root = situation.project.root = top / "packages" / "calc"
    tests = "def test_low(low):\n    assert calc.low() in low and calc.high() > 0"
    situation.write(tests=tests, files={"conftest.py": "import calc"})
    return top


def test_pytest_settings_above_the_project(situation):
    in_a_larger_repository(situation)
    matrix = situation.agree()
    assert (matrix[11].killers, situation.routes[11]) == ({"packages/calc/test_calc.py::test_low"}, "swap")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("helpers/expected.py", "import pytest\n\n@pytest.fixture\ndef low():\n    return [11, 12]\n"),
        ("packages/conftest.py", "import pytest\n\n@pytest.fixture\ndef low():\n    return [11, 12]\n"),
    ],
    ids=["edited_helper", "new_conftest"],
)
def test_change_above_the_project_voids_a_stored_verdict(situation, path, text):
    top = in_a_larger_repository(situation)
    assert situation.statuses("score") == ["Killed", "Survived"]
    (top / path).write_text(text)
    assert situation.statuses("score") == ["Survived", "Survived"]


def test_tests_that_share_an_id(situation):
    conftest = """
        import calc, pytest

        class Row(pytest.Item):
            def runtest(self):
                assert eval(self.text)

        class Table(pytest.File):
            def collect(self):
                for text in self.path.read_text().splitlines():
                    row = Row.from_parent(self, name="row")
                    row.text = text
                    yield row

        def pytest_collect_file(parent, file_path):
            return Table.from_parent(parent, path=file_path) if file_path.suffix == ".rows" else None
    """
    files = {"conftest.py": conftest, "calc.rows": "calc.low() == 11\ncalc.high() > 0\n"}
    situation.write(tests="", files=files).agree(caught={11: ["row"]})
    assert situation.routes[11] == "swap"


def test_python_that_leaves_out_assertions(situation):
    situation.env["PYTHONOPTIMIZE"] = "1"
    situation.write().agree()


def test_stale_bytecode_in_the_project(situation):
    situation.write()
    command = [sys.executable, "-m", "compileall", "--invalidation-mode", "unchecked-hash", "-q", "."]
    subprocess.run(command, cwd=situation.root, check=True)
    situation.agree()
