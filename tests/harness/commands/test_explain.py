"""`caughtby explain`, from the command line. Each test that it prints is run again here, by plain pytest."""

import re
import subprocess
import sys

import pytest

from caughtby.commands.explain.flow import expose
from caughtby.commands.explain.worker.numeric_checks import NumericChecker
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.spelling import Speller
from caughtby.engine.run import Engine
from caughtby.model.mutant import Edit, Mutant, SourceFile
from caughtby.project.settings import load_settings
from caughtby.project.store import Store

SETTINGS = '[tool.caughtby]\nsource = ["lib.py"]\njobs = 1\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
PRICE = "def price(count):\n    return count * (9 if count >= 12 else 10)\n"


def prepare(project, source, test, old, new):
    project.write({"pyproject.toml": SETTINGS, "lib.py": source, "tests/test_lib.py": test})
    return project.patch("m01-mistake", "lib.py", old, new)


def explain(project, *args):
    done = project.run("explain", *args)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pasted(project, output, old, new):
    """The printed test, once it has passed on the source and failed on the edited source."""
    assert "failed on the mutant:\n\n" in output, output
    test = output.partition("failed on the mutant:\n\n")[2]
    source = (project.root / "lib.py").read_text()
    project.write({"tests/test_pasted.py": test.encode()})
    for text, status in ((source, 0), (source.replace(old, new), 1)):
        project.write({"lib.py": text.encode()})
        command = [sys.executable, "-B", "-m", "pytest", "-q", "tests/test_pasted.py"]
        done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
        assert done.returncode == status, test + done.stdout
    return test


def exposing_test(project, source, test, old, new):
    return pasted(project, explain(prepare(project, source, test, old, new), "m01", "--budget=60"), old, new)


def test_a_survivor_gets_the_smallest_input_both_results_and_a_test(project):
    tests = "from lib import price\n\ndef test_one():\n    assert price(1) == 10\n"
    prepare(project, PRICE, tests, ">=", ">")
    before = {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}
    output = explain(project, "m01", "--budget=60", "--", "-k", "test_one")
    assert "+     return count * (9 if count > 12 else 10)" in output
    assert "  price(12)\n\n  original: 108\n  mutant:   120\n" in output
    after = {path for path in project.root.rglob("*") if path.is_file() and ".caughtby" not in path.parts}
    assert {path: path.read_bytes() for path in after} == before
    test = pasted(project, output, ">=", ">")
    assert test == "from lib import price\n\n\ndef test_m01_mistake():\n    assert price(12) == 108\n"


def test_a_caught_mutant_shows_each_catcher_with_its_shrunk_example_or_assertion(project):
    tests = """
        from hypothesis import given, strategies as st
        from lib import price

        def test_dozen():
            assert price(12) == 108

        def test_one():
            assert price(1) == 10

        @given(st.integers(0, 10**6))
        def test_never_dearer(count):
            assert price(count) <= 10 * count
    """
    output = explain(prepare(project, PRICE, tests, "(9 if", "(11 if"), "m01")
    assert "Caught by 2 tests" in output and "test_one" not in output
    assert "assert 132 == 108" in output and re.search(r"count=12\b", output)


def test_an_automatic_mutant_that_no_test_reaches_is_found_by_a_prefix(project):
    source = PRICE + "\n\ndef shout(word: str) -> str:\n    return word.upper()\n"
    tests = "from lib import price\n\ndef test_one():\n    assert price(1) == 10\n"
    project.write({"pyproject.toml": SETTINGS, "lib.py": source, "tests/test_lib.py": tests})
    report, _ = project.report("score")
    [id] = [m["id"] for m in report["files"]["lib.py"]["mutants"] if "lower" in m["replacement"]]
    output = explain(project, id[:-1])
    assert "Unreached" in output
    assert 'shout("a") == "A"' in pasted(project, output, "upper", "lower")


def test_a_stateful_object_gets_a_sequence_of_calls_and_the_fake_that_it_needs(project):
    source = """
        class Lease:
            def __init__(self, clock):
                self._clock, self._end = clock, 0

            def renew(self):
                self._end = self._clock.now() + 2

            def held(self):
                return self._clock.now() < self._end
    """
    tests = """
        from lib import Lease

        class Clock:
            def __init__(self):
                self._time = 0

            def now(self):
                return self._time

            def tick(self):
                self._time += 1

        def test_held():
            clock = Clock()
            lease = Lease(clock)
            lease.renew()
            clock.tick()
            assert lease.held()
    """
    test = exposing_test(project, source, tests, "+ 2", "+ 3")
    assert "class Clock:" in test and test.count("clock.tick()") == 2 and "lease.held() is False" in test


def test_a_module_level_mutant_is_exposed_through_a_closure_and_a_generator(project):
    source = """
        LIMIT = 5

        def taker(key):
            def take(items):
                yield from map(key, items[:LIMIT])
            return take
    """
    tests = "from lib import taker\n\ndef test_it():\n    assert list(taker(lambda n: -n)([1])) == [-1]\n"
    test = exposing_test(project, source, tests, "= 5", "= 6")
    assert "taker(lambda n: -n)" in test and "list(function([0, 1, 2, 3, 4, 5]))" in test


@pytest.mark.numeric
def test_arrays_and_a_generator_argument(project):
    source = "def jitter(values, rng):\n    return values.clip(0, 7) + rng.random(len(values))\n"
    tests = """
        import numpy as np
        from lib import jitter

        def test_shape():
            assert jitter(np.arange(3), np.random.default_rng(1)).shape == (3,)
    """
    test = exposing_test(project, source, tests, "0, 7", "0, 8")
    assert "np.array([8]" in test and "default_rng(0)" in test and "pytest.approx" in test


@pytest.mark.numeric
def test_tensors_and_a_module_with_random_weights(project):
    source = """
        import torch

        class Clip(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.noise = torch.nn.Linear(2, 2)

            def forward(self, x):
                return x.clamp(max=3) / 7
    """
    tests = """
        import torch
        from lib import Clip

        def test_shape():
            assert Clip()(torch.ones(2, 3)).shape == (2, 3)
    """
    output = explain(prepare(project, source, tests, "max=3", "max=4"), "m01", "--budget=60")
    assert "torch.tensor([" in output and "pytest.approx([0.4285" in output


def test_a_change_to_an_argument_is_a_difference(project):
    source = "def largest(items):\n    items = list(items)\n    items.sort()\n    return items[-1]\n"
    tests = "from lib import largest\n\ndef test_it():\n    assert largest([1, 2]) == 2\n"
    assert "assert values == [" in exposing_test(project, source, tests, "list(items)", "items")


def test_a_refusal_is_tested_with_raises(project):
    source = "def half(n):\n    if n < 0:\n        raise ValueError('negative')\n    return n // 2\n"
    tests = "from lib import half\n\ndef test_it():\n    assert half(4) == 2\n"
    test = exposing_test(project, source, tests, "n < 0", "n < -1")
    assert test.endswith("    with pytest.raises(ValueError):\n        half(-1)\n")


@pytest.mark.parametrize(
    ("fault", "shown"),
    [("while n == 3: pass", "still running"), ("n == 3 and os._exit(1)", "ends the process")],
)
def test_a_mutant_that_hangs_or_dies_is_a_finding(project, fault, shown):
    source = "import os\n\ndef double(n):\n    pass\n    return 2 * n\n"
    tests = "from lib import double\n\ndef test_it():\n    assert double(1) == 2\n"
    output = explain(prepare(project, source, tests, "pass", fault), "m01", "--timeout=0.3")
    assert f"mutant:   {shown}" in output and "assert double(3) == 6" in output


@pytest.mark.parametrize(
    "result",
    ["n", "random.choice([n, n + 1])", "os.getpid()", "next(CALLS)", "list({'ab', 'cd', 'ef'}), time.time()"],
)
def test_no_difference_and_mere_chance_give_no_test(project, result):
    source = (
        "import itertools, os, random, time\n\nCALLS = itertools.count()\n\n"
        f"def pick(n):\n    n = n + 0\n    return {result}\n"
    )
    tests = "from lib import pick\n\ndef test_it():\n    assert pick(1) is not None\n"
    output = explain(prepare(project, source, tests, "n + 0", "n - 0"), "m01", "--budget=1")
    assert int(re.search(r"Tried (\d+) input", output)[1]) > 0
    assert "def test_" not in output and "equivalent" not in output


def test_a_difference_that_depends_on_the_day_gives_no_test(project):
    source = "import time\n\ndef day(offset):\n    return int(time.time() // 86400) + offset\n"
    tests = "from lib import day\n\ndef test_it():\n    assert day(0) > 0\n"
    output = explain(prepare(project, source, tests, "+ offset", "+ offset + 1"), "m01", "--budget=1")
    assert "did not repeat" in " ".join(output.split()) and "def test_" not in output


def test_a_made_up_input_cannot_remove_a_file(project, tmp_path):
    precious = tmp_path / "note-0"
    precious.write_text("mine")
    source = f"""
        import os

        def discard(n):
            if os.path.exists(path := {str(tmp_path / "note-")!r} + str(n)):
                os.remove(path)
    """
    tests = "from lib import discard\n\ndef test_it():\n    assert discard(0 + 1) is None\n"
    output = explain(prepare(project, source, tests, "str(n)", "format(n)"), "m01", "--budget=2")
    assert precious.read_text() == "mine" and "Stopped" in output


def test_without_fork(project):
    tests = "from lib import price\n\ndef test_one():\n    assert price(1) == 10\n"
    output = explain(prepare(project, PRICE, tests, ">=", ">"), "m01", "--isolation=spawn", "--budget=60")
    assert "assert price(12) == 108" in output


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [(["zzz"], 2, "no mutant 'zzz'"), (["m01", "--budget=nan"], 2, "--budget"), (["m01"], 1, "Broken")],
)
def test_what_cannot_be_explained(project, args, status, message):
    prepare(project, PRICE, "def test_it():\n    assert True\n", ">=", ">").write({"lib.py": "x = 1\n"})
    done = project.run("explain", *args)
    assert done.returncode == status and message in done.stdout + done.stderr


def test_files_variables_patches_and_attributes_that_a_test_sets_up_are_carried_over(project):
    source = """
        import json, os, time

        RATE = 0

        class Till:
            fee = 0

            def total(self, folder):
                count = json.loads((folder / "in" / "order.json").read_text())["count"]
                if time.time() < 9 and os.environ.get("SHOP") and self.fee and RATE:
                    return min(count, 12)
    """
    tests = """
        import lib, pytest
        from unittest import mock

        @pytest.fixture
        def folder(tmp_path, monkeypatch):
            (tmp_path / "in").mkdir()
            (tmp_path / "in" / "order.json").write_text('{"count": 3}')
            monkeypatch.setenv("SHOP", "open")
            monkeypatch.setattr(lib, "RATE", 2)
            return tmp_path

        def test_it(folder):
            till = lib.Till()
            till.fee = 1
            with mock.patch("time.time", return_value=5.0):
                assert till.total(folder) == 3
    """
    test = exposing_test(project, source, tests, "12", "13")
    assert "(tmp_path, monkeypatch):" in test and 'json.dumps({"count": 13})' in test


def test_a_written_file_is_compared(project):
    source = "def save(path):\n    path.write_text('yes')\n"
    tests = "from lib import save\n\ndef test_it(tmp_path):\n    save(tmp_path / 'out')\n"
    test = exposing_test(project, source, tests, "yes", "no")
    assert 'assert (tmp_path / "out").read_bytes() == b"yes"' in test


def test_a_stream_and_an_option_of_the_projects_own_class_are_made_up(project):
    source = """
        from typing import TextIO

        class Style:
            mark = "*"

        def dump(text: str, file: TextIO, style: Style | None = None):
            file.write(text if style is None else style.mark + text)
    """
    tests = "import lib\n\ndef test_it():\n    assert lib.dump\n"
    test = exposing_test(project, source, tests, "style.mark + text", "text")
    assert "style=Style()" in test and '.getvalue() == "*"' in test


def test_the_changed_function_is_called_as_the_project_calls_it(project):
    source = PRICE + "\ndef is_free(count):\n    return price(count) == 0\n"
    tests = "from lib import is_free\n\ndef test_it():\n    assert not is_free(1)\n"
    assert "assert price(12) == 108" in exposing_test(project, source, tests, ">=", ">")


def test_what_an_exception_carries_is_compared(project):
    source = """
        class Late(Exception):
            days = 0

        def check(days):
            error = Late("late")
            error.days = days
            raise error
    """
    tests = "import lib, pytest\n\ndef test_it():\n    with pytest.raises(lib.Late):\n        lib.check(4)\n"
    assert "assert raised.value.days ==" in exposing_test(project, source, tests, "= days", "= None")


@pytest.mark.parametrize("annotation", ["", ": str"])
def test_a_difference_that_takes_the_wrong_type_gives_no_test(project, annotation):
    source = f"def is_blank(text{annotation}):\n    return text == ''\n"
    tests = "from lib import is_blank\n\ndef test_it():\n    assert not is_blank('a')\n"
    output = explain(prepare(project, source, tests, "text == ''", "not text"), "m01", "--budget=0.5")
    assert int(re.search(r"Tried (\d+) input", output)[1]) > 20 and "def test_" not in output


def test_the_test_has_a_required_kind_or_is_said_not_to(project):
    tests = "from lib import price\n\ndef test_one():\n    assert price(1) == 10\n"
    prepare(project, PRICE, tests, ">=", ">")
    for kind, status in (("golden", 1), ("unit", 0)):
        kinds = ("--require-kinds=property", f"--require-kinds={kind}")
        output = explain(project, "m01", *kinds)
        assert ("will not satisfy require-kinds" in " ".join(output.split())) == bool(status)
        project.write({"tests/test_pasted.py": output.partition("failed on the mutant:\n\n")[2].encode()})
        assert project.run("check", *kinds).returncode == status
        (project.root / "tests/test_pasted.py").unlink()


NETWORK = """
import torch

class Net(torch.nn.Module):
    def __init__(self, width: int):
        super().__init__()
        self.linear = torch.nn.Linear(width, width)
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, x: torch.Tensor):
        hidden = self.linear(x) * 2
        mask = torch.ones(x.shape[-1], dtype=torch.bool, device=x.device)
        return self.dropout(torch.where(mask, hidden + x, 0))

    def predict(self, x: torch.Tensor):
        return x.clamp(min=0).argmax()

    def load(self, path):
        self.linear.bias.data.copy_(torch.load(path))
"""
NETWORK_TESTS = """
import pytest, torch
from lib import Net

@pytest.fixture
def net():
    return Net(4).double().eval()

def test_shape(net):
    assert net(torch.randn(5, 4, dtype=torch.float64)).shape == (5, 4)

def test_predict(net):
    assert net.predict(torch.tensor([-1.0, 2.0])) == 1

def test_load(net, tmp_path):
    torch.save(torch.ones(4, dtype=torch.float64), tmp_path / "bias")
    net.load(tmp_path / "bias")
"""
NETWORK_MISTAKES = {  # the old text, the new, and what the test must hold
    "weights": ("* 2", "* 3", "torch.manual_seed(0)"),
    "gradient": ("hidden + x", "hidden + x.detach()", ".backward("),
    "mode": ("return x.clamp", "self.eval()\n        return x.clamp", "assert net.training is True"),
    "in-place": ("clamp(", "clamp_(", "assert values.tolist() =="),
    "device": (", device=x.device", "", 'device="meta"'),
    "dtype": (".copy_(torch.load(path))", " = torch.load(path)", ".write_bytes("),
}


@pytest.fixture(scope="module")
def network_search(tmp_path_factory):
    """One engine for all the mistakes, as importing torch takes longer than a search."""
    root = tmp_path_factory.mktemp("network")
    for name, text in {"pyproject.toml": SETTINGS, "lib.py": NETWORK, "test_lib.py": NETWORK_TESTS}.items():
        (root / name).write_text(text)
    settings, file = load_settings({}, root), SourceFile("lib.py", NETWORK)

    def search(old, new):
        start = NETWORK.index(old)
        mutant = Mutant(id=new, edits=(Edit(file, start, start + len(old), new),))
        run = engine.run([mutant])
        assert run.outcomes[mutant.id].verdict.survived
        return expose(engine, settings, run, mutant, budget=6)

    with Store(root, enabled=False) as store, Engine(settings, store, matrix=True) as engine:
        yield search


@pytest.mark.numeric
@pytest.mark.parametrize("mistake", NETWORK_MISTAKES)
def test_a_mistake_in_a_network(network_search, mistake):
    old, new, wanted = NETWORK_MISTAKES[mistake]
    exposure = network_search(old, new)
    assert exposure.proposal, exposure
    assert wanted in exposure.proposal.test


@pytest.mark.numeric
@pytest.mark.parametrize(("dtype", "rounding"), [("float64", 3e-7), ("float32", 3e-7), ("float16", 2e-3)])
def test_rounding_is_no_difference_even_in_round_numbers(dtype, rounding):
    import numpy as np

    value = np.array([[0.0, 2.5]], dtype=dtype)
    checks = list(NumericChecker(Speller(Project("/nowhere/", []), {})).array("value", value))

    def all_hold(value):
        names = {"np": np, "pytest": pytest, "value": value}
        return all(eval(f"{check.subject} {check.claim}", names) for check in checks)

    assert all_hold(value + rounding) and not all_hold(value + 100 * rounding)
