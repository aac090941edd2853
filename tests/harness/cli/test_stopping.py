"""However and whenever a signal arrives, the command stops cleanly."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")

PROGRAM = """
import signal, sys, time
import caughtby.cli.init
from caughtby.cli import main
from caughtby.model.errors import CannotJudge

signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it

def send():
    signal.raise_signal(signal.Signals[sys.argv[-1]])

def wrapped():
    try:
        send()
    except KeyboardInterrupt as error:
        raise RuntimeError("in a library") from error

def blamed_on_the_tests():
    try:
        send()
    except KeyboardInterrupt:
        raise CannotJudge("pytest died") from None

def swallowed():
    try:
        send()
    except BaseException:
        pass
    time.sleep(20)
    print("went on")

def in_a_finaliser():
    type("Dying", (), {"__del__": lambda self: send()})()
    time.sleep(20)
    print("went on")

def twice():
    try:
        send()
    finally:
        send()
        time.sleep(0.1)
        print("finished")

def in_an_import():
    import library
    time.sleep(20)
    print("went on")

def crash():
    import os
    raise ValueError(os.environ["API_TOKEN"])

case = globals()[sys.argv[1]]
caughtby.cli.init.run = lambda args: case() or 0
sys.argv[1:] = ["init", "--", sys.argv[2]]
code = main()
send()  # on the way out
sys.exit(code)
"""


def run(project, case, name):
    project.write({"library.py": "import __main__\n__main__.send()\nprint('finished')\n"})
    command = [sys.executable, "-c", PROGRAM, case, name]
    return subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize(
    ("case", "printed"),
    [
        *((case, "") for case in ("wrapped", "blamed_on_the_tests", "swallowed", "in_a_finaliser")),
        *((case, "finished\n") for case in ("twice", "in_an_import")),
    ],
)
def test_a_signal_gives_a_clean_stop(project, case, printed, name):
    done = run(project, case, name)
    assert (done.returncode, done.stdout, done.stderr) == (130, printed, "caughtby: interrupted\n")


def test_an_internal_error_shows_its_traceback_without_secrets(project):
    project.env["API_TOKEN"] = "Zk81QwLm27XcVb93"
    done = run(project, "crash", "SIGTERM")
    assert done.returncode == 70
    assert "Traceback" in done.stderr and "ValueError: [secret API_TOKEN]\n" in done.stderr


@pytest.mark.parametrize(("module", "name"), [("caughtby.cli", "SIGINT"), ("argparse", "SIGTERM")])
def test_a_signal_while_the_command_line_is_imported(project, module, name):
    program = (
        "import runpy, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == sys.argv[1] "
        f"and signal.raise_signal({signal.Signals[name].value}))\n"
        "runpy.run_module('caughtby', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", program, module], capture_output=True, text=True)
    assert done.returncode == 130
    assert done.stderr.endswith("caughtby: interrupted\n") and "Traceback" not in done.stderr
