"""What 5 GB of ignored data that a test reads adds to a run with 8 jobs: start-up time and disk space."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import environment, verdict_on

FILES, FILE_BYTES = 1000, 5_000_000
TEST = "import calc, os\n\ndef test_all():\n    assert os.listdir('data') and calc.f0() == 0\n"


def run(project: Path) -> tuple[float, int]:
    """The seconds of the whole run, and the most that it took of the disk."""
    command = [sys.executable, "-P", "-m", "caughtby", "score", "--source=calc.py", "--jobs=8"]
    shutil.rmtree(project / ".caughtby", ignore_errors=True)
    before, peak, started = shutil.disk_usage(project).used, 0, time.perf_counter()
    with subprocess.Popen(command, cwd=project, env=environment(), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, shutil.disk_usage(project).used - before)
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"caughtby exited with {process.returncode}")
    return time.perf_counter() - started, peak


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        (project / "data").mkdir(parents=True)
        (project / "data/small").touch()
        (project / "calc.py").write_text("".join(f"def f{n}():\n    return {n}\n" for n in range(16)))
        (project / "test_calc.py").write_text(
            TEST + "    assert all(getattr(calc, f'f{n}')() == n for n in range(16))\n"
        )
        (project / ".gitignore").write_text("data/\n")
        subprocess.run(["git", "init", "--quiet"], cwd=project, check=True)
        without = min(run(project) for _ in range(3))
        for number in range(FILES):
            with (project / f"data/{number}").open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, FILE_BYTES)
        with_data = min(run(project) for _ in range(3))
    quick = verdict_on("more seconds", with_data[0] - without[0], at_most=1)
    return 0 if verdict_on("more MB of disk", (with_data[1] - without[1]) / 1e6, at_most=100) and quick else 1


if __name__ == "__main__":
    raise SystemExit(main())
