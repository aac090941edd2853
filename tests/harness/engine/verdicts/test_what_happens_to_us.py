"""Signals, a full disk, two runs at once, and input that must be refused."""

import json
import os
import signal
import sys
import time
from functools import partial

import pytest

from tests.harness.engine.verdicts.hosts import mount_empty, run_on

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")

# The second mutant starts a detached child, says so, and waits.
WAITING_TESTS = """
    import os, subprocess, sys, time
    from pathlib import Path

    def test_low():
        assert calc.low() == 11

    def test_high():
        if calc.high() != 21:
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"], start_new_session=True)
            Path(os.environ["OUTSIDE"], "waiting").touch()
            time.sleep(100)
"""


def start(situation, *args):
    """With a report from an earlier run."""
    situation.project.report_path.write_text("earlier")
    return situation.project.start(
        *(
            "score",
            "--source",
            "calc.py",
            f"--writable={situation.outside}",
            "--timeout",
            "60",
            "--json",
            str(situation.project.report_path),
            *args,
        ),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
    )


def stop(situation, process, number):
    with process:
        try:
            os.killpg(process.pid, number)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    situation.wait_until(lambda: not situation.processes())
    assert situation.project.report_path.read_text() == "earlier"
    if number != signal.SIGKILL:
        assert process.returncode in (130, -signal.SIGINT)  # a shell shows both as 130
        assert errors.strip() == "caughtby: interrupted"
        assert not list(situation.temp.iterdir())


@posix_only
@pytest.mark.parametrize("isolation", ["auto", "spawn"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_signal_while_a_mutant_runs(situation, name, isolation):
    before = situation.write(tests=WAITING_TESTS).snapshot()
    process = start(situation, "--isolation", isolation)
    situation.wait_until(lambda: (situation.outside / "waiting").exists() or process.poll() is not None)
    stop(situation, process, signal.Signals[name])
    assert situation.snapshot() == before


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_signal_while_a_run_starts(situation, name):
    before = situation.write(tests=WAITING_TESTS).snapshot()
    for delay in (0, 0.01, 0.05, 0.15, 0.4):
        abandoned = set(situation.temp.glob("caughtby-*/in-use"))
        process = start(situation)
        situation.wait_until(lambda old=abandoned: set(situation.temp.glob("caughtby-*/in-use")) - old)
        time.sleep(delay)
        stop(situation, process, signal.Signals[name])
        assert situation.snapshot() == before
    assert situation.write().statuses("score") == ["Killed", "Survived"]
    assert not list(situation.temp.glob("caughtby-*/in-use"))


@posix_only
@pytest.mark.parametrize("room", [0, 300, 1500, 20_000])
def test_disk_with_little_room(situation, room):
    """No file may grow past `room` bytes. The run is either right or says that it failed."""
    import resource

    before = situation.write().snapshot()
    report = situation.project.report_path
    report.write_text("earlier")
    situation.env["PYTHONDONTWRITEBYTECODE"] = "1"
    with situation.project.start(
        *("score", "--json", str(report)),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    ) as process:
        try:
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert "Traceback" not in errors
    if report.read_text() == "earlier":
        assert process.returncode in (2, 70) and "space" in errors, errors
    else:
        statuses = [
            mutant["status"] for mutant in json.loads(report.read_text())["files"]["calc.py"]["mutants"]
        ]
        assert statuses == ["Killed", "Survived"] or (process.returncode and "RuntimeError" in statuses)
    assert situation.snapshot() == before
    assert not situation.processes()
    assert situation.statuses("score") == ["Killed", "Survived"]


@pytest.mark.parametrize("command", ["check", "score"])
def test_disk_that_fills_under_a_test_gives_no_kill(situation, command):
    situation.write(
        tests="""
        import os

        def test_low():
            assert calc.low() == 11

        def test_high(tmp_path):
            if calc.high() != 21:
                with open(tmp_path / "large", "wb") as file:
                    os.posix_fallocate(file.fileno(), 0, 100 << 20)
        """
    ).name(11, 21)
    run_on(situation, "overlay", partial(mount_empty, situation.temp, b"size=20m"))
    assert situation.statuses(command) == ["Killed", "RuntimeError"]
    assert "space" in situation.output


def test_full_disk_that_a_test_imitates_catches_as_any_error_does(situation):
    tests = """
        import errno

        def test_low():
            if calc.low() != 11:
                raise OSError(errno.ENOSPC, "imitated")
    """
    assert situation.write(tests=tests).statuses("score") == ["Killed", "NoCoverage"]


def test_two_runs_at_once(situation):
    before = situation.write().snapshot()
    reports = [situation.outside / f"{number}.json" for number in range(2)]
    processes = [situation.project.start("score", "--json", str(report)) for report in reports]
    outputs = [process.communicate(timeout=120) for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    for report in reports:
        mutants = json.loads(report.read_text())["files"]["calc.py"]["mutants"]
        assert [mutant["status"] for mutant in mutants] == ["Killed", "Survived"]
    assert situation.statuses("score") == ["Killed", "Survived"]
    assert situation.snapshot() == before


@posix_only
@pytest.mark.parametrize("target", ["../outside/kept.py", "{outside}/kept.py", "link/kept.py", "link/new.py"])
def test_patch_that_names_a_file_outside_the_project(situation, target):
    (situation.outside / "kept.py").write_text("kept\n")
    (situation.root / "link").symlink_to(situation.outside)
    path = target.format(outside=situation.outside)
    old, hunk = ("/dev/null", "@@ -0,0 +1 @@\n") if "new" in path else (f"a/{path}", "@@ -1 +1 @@\n-kept\n")
    situation.write(files={"mutants/out.patch": f"--- {old}\n+++ b/{path}\n{hunk}+changed\n"})
    done = situation.project.run("check")
    assert done.returncode in (1, 2)
    assert "Traceback" not in done.stderr
    assert {file.name: file.read_text() for file in situation.outside.iterdir()} == {"kept.py": "kept\n"}


@pytest.mark.parametrize("isolation", ["auto", "spawn"])
@pytest.mark.parametrize(
    ("tests", "args", "code", "words"),
    [
        ("def test_low(): pass", ["--", "--no-such-flag"], 2, "unrecognized arguments: --no-such-flag"),
        ("import no_such_module", [], 3, "ModuleNotFoundError: No module named 'no_such_module'"),
        ("def test_low(): assert calc.low() == 5", [], 3, "assert 11 == 5"),
        ("def test_low(): pytest.skip()", [], 3, "skipped"),
        ("pass", [], 3, "no tests"),
    ],
    ids=["usage", "collection", "failing", "all_skipped", "no_tests"],
)
def test_pytest_s_own_errors_are_shown(situation, isolation, tests, args, code, words):
    done = situation.write(tests=tests).project.run("score", "--isolation", isolation, *args)
    assert done.returncode == code
    assert words in done.stderr


@pytest.mark.parametrize(("command", "path"), [("score", "calc.py"), ("check", "mutants/to-12.patch")])
def test_file_past_the_size_limit(situation, command, path):
    with (situation.write().name(11).root / path).open("a") as file:
        file.write("# padding\n" * 300_000)
    done = situation.project.run(command)
    assert done.returncode in (1, 2)
    assert os.path.basename(path) in done.stdout + done.stderr
    assert "limit" in done.stdout + done.stderr


# Loaded into every process of the run. The standard library and psutil look at the platform first.
OTHER_PLATFORM = """
import os, signal, sys, sysconfig
import psutil, subprocess
sysconfig.get_config_vars()
sys.platform = "{platform}"
for name in "fork forkpty register_at_fork killpg setsid pread sched_getaffinity".split():
    delattr(os, name)
for name in "SIGCHLD pthread_sigmask sigtimedwait".split():
    delattr(signal, name)
sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios", "pty"]))
if sys.platform == "darwin":
    os.fork = os.abort
    os.register_at_fork = lambda **hooks: None
"""


@pytest.mark.skipif(sys.platform != "linux", reason="imitates other platforms on Linux")
@pytest.mark.parametrize("platform", ["darwin", "forkless"])
def test_platform_without_a_safe_fork(situation, platform):
    (situation.outside / "sitecustomize.py").write_text(OTHER_PLATFORM.format(platform=platform))
    situation.import_from(situation.outside)
    situation.write(
        tests="""
        def test_low():
            while calc.low() != 11:
                pass

        def test_high():
            assert calc.high() > 0
        """
    ).name(11, 21)
    for command in ("check", "score"):
        mutants = situation.judge(command, "--timeout", "0.2", "--jobs", "2").values()
        assert [(m.status, m.route) for m in mutants] == [("Timeout", "spawn"), ("Survived", "spawn")]
    assert not situation.processes()
