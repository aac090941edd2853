"""Times a command, and weighs it with all the processes that it starts."""

import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mib: float  # 0 unless weighed


def environment() -> dict[str, str]:
    """As on a developer's machine, whatever this one is."""
    return {
        name: value for name, value in os.environ.items() if name not in ("PYTHONDONTWRITEBYTECODE", "CI")
    }


def measure(
    command: list[str], cwd: Path, *, weigh: bool = False, allowed: tuple[int, ...] = (0,)
) -> Measurement:
    """Weighing sums proportional set sizes, so shared pages count once. It spoils the time."""
    log, peak, started = cwd.parent / "output.log", 0, time.perf_counter()
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=cwd, env=environment(), stdout=output, stderr=subprocess.STDOUT
        )
        while weigh and process.poll() is None:
            peak = max(peak, _weight(process.pid))
            time.sleep(0.1)
        code = process.wait()
    if code not in allowed:
        raise SystemExit(
            f"{' '.join(command)} exited with {code}:\n{log.read_text(errors='replace')[-3000:]}"
        )
    return Measurement(time.perf_counter() - started, peak / 2**20)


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
