"""Times a command, and weighs it with all the processes that it starts."""

import os
import resource
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float  # of the command and of every process below it that was waited for
    peak_mib: float  # 0 unless weighed


class CommandFailed(SystemExit):
    """Ends the script with the command's last output, unless it is caught."""


def environment() -> dict[str, str]:
    """As on a developer's machine, whatever this one is."""
    return {
        name: value for name, value in os.environ.items() if name not in ("PYTHONDONTWRITEBYTECODE", "CI")
    }


def measure(
    command: list[str],
    cwd: Path,
    *,
    weigh: bool = False,
    allowed: tuple[int, ...] = (0,),
    variables: Mapping[str, str] | None = None,
    logs: tuple[Path, Path] | None = None,
) -> Measurement:
    """Run a command, with its stdout and stderr in `logs`. Raises CommandFailed on an exit code not allowed.

    Weighing sums proportional set sizes, so shared pages count once. It spoils the time.
    """
    stdout, stderr = logs or (cwd.parent / "stdout.log", cwd.parent / "stderr.log")
    peak, started, cpu_before = 0, time.perf_counter(), _children_cpu_seconds()
    with stdout.open("wb") as output, stderr.open("wb") as errors:
        process = subprocess.Popen(
            command, cwd=cwd, env={**environment(), **(variables or {})}, stdout=output, stderr=errors
        )
        while weigh and process.poll() is None:
            peak = max(peak, _weight(process.pid))
            time.sleep(0.1)
        code = process.wait()
    if code not in allowed:
        said = "".join(log.read_text(errors="replace")[-2000:] for log in (stdout, stderr))
        raise CommandFailed(f"{' '.join(command)} exited with {code}:\n{said}")
    return Measurement(time.perf_counter() - started, _children_cpu_seconds() - cpu_before, peak / 2**20)


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _weight(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def verdict_on(what: str, value: float, *, at_least: float = 0, at_most: float = float("inf")) -> bool:
    met = at_least <= value <= at_most
    target = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
    print(f"{what}: {value:.2f} (target {target}): {'met' if met else 'MISSED'}", flush=True)
    return met
