"""The values that `explain` and `learn` record are printed without secrets."""

import pytest

TOKEN = "Zk81QwLm27XcVb93"
SETTINGS = '[tool.caughtby]\nsource = ["lib.py"]\npythonpath = ["."]\njobs = 1\n'
SOURCE = "import os\n\ndef header(on):\n    return os.environ['API_TOKEN'] if on else 'none'\n"


@pytest.fixture
def secretive(project):
    project.env["API_TOKEN"] = TOKEN
    return project.write({"pyproject.toml": SETTINGS, "lib.py": SOURCE})


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("'none'", "os.environ['API_TOKEN']", "mutant:   '[secret API_TOKEN]'"),
        ("if on", "+ '!' if on", "its test would hold the value of a secret variable"),
    ],
)
def test_explain(secretive, old, new, said):
    tests = "from lib import header\n\ndef test_it():\n    assert header(True) and header(False)\n"
    secretive.write({"test_lib.py": tests}).patch("m", "lib.py", old, new)
    done = secretive.run("explain", "m", "--budget=60")
    assert said in done.stdout.replace('"', "'")
    assert TOKEN not in done.stdout + done.stderr


def test_learn(secretive):
    tests = (
        "from lib import header\n\ndef test_it():\n    if len(header(True)) < 9:\n        raise ValueError\n"
    )
    secretive.write({"test_lib.py": tests, "work/lib.py": "def header(on):\n    return 'none'\n"})
    done = secretive.run("learn", "check", "work")
    assert "expected: '[secret API_TOKEN]'" in done.stdout
    assert TOKEN not in done.stdout + done.stderr
