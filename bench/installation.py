"""Installs a release, editable, in a virtual environment of its own that is kept between runs."""

import fcntl
import os
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import measure
from workloads import REPOSITORY, Workload, cache_folder

CONSTRAINTS = REPOSITORY / "constraints.txt"


@dataclass(frozen=True)
class Installation:
    workload: Workload
    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / "venv/bin/python"

    def variables(self) -> dict[str, str]:
        """What activating the environment would set."""
        path = f"{self.python.parent}{os.pathsep}{os.environ['PATH']}"
        return {"VIRTUAL_ENV": str(self.folder / "venv"), "PATH": path}

    def fresh_project(self) -> Path:
        """Unpack the release again, so that nothing remains of earlier runs."""
        project = self.folder / "project"
        if project.exists():
            shutil.rmtree(project)
        with tempfile.TemporaryDirectory(dir=self.folder) as parent:
            return self.workload.unpack(Path(parent)).rename(project)


@contextmanager
def installed(workload: Workload, engines: Sequence[Path]) -> Iterator[Installation]:
    """With the dependencies of the checkouts `engines`. Another script that wants this release waits."""
    installation = Installation(workload, cache_folder() / workload.release.replace("==", "-"))
    installation.folder.mkdir(exist_ok=True)
    with (installation.folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _install(installation, sorted({*workload.requirements, *_dependencies(engines)}))
        yield installation


@contextmanager
def environment_for(workload: Workload) -> Iterator[Installation]:
    """As `installed`, but also for this repository."""
    if workload.release:
        with installed(workload, [REPOSITORY]) as installation:
            yield installation
    else:  # in the environment that runs the script
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "venv").symlink_to(sys.prefix)
            yield Installation(workload, Path(folder))


def _dependencies(engines: Sequence[Path]) -> Iterator[str]:
    for engine in engines:
        with (engine / "pyproject.toml").open("rb") as file:
            yield from tomllib.load(file)["project"]["dependencies"]


def _install(installation: Installation, requirements: Sequence[str]) -> None:
    """Make the environment anew, unless it was made from the same requirements."""
    workload = installation.workload
    # The project's own pins override ours. That includes its release: caughtby needs click and jinja2 too.
    pinned = {pin.partition("==")[0] for pin in (workload.release, *workload.requirements) if "==" in pin}
    pins = CONSTRAINTS.read_text(encoding="utf-8").splitlines()
    pins = [pin for pin in pins if pin.partition("==")[0].lower() not in pinned]
    venv, constraints = installation.folder / "venv", installation.folder / "constraints.txt"
    stamp, wanted = venv / "made-from.txt", "\n".join([sys.version, *requirements, *pins])
    if installation.python.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return
    print(f"Installing {workload.release} in {installation.folder}", file=sys.stderr)
    constraints.write_text("\n".join(pins), encoding="utf-8")
    project = installation.fresh_project()
    uv = [_uv(project), "--no-config", f"--cache-dir={cache_folder() / 'uv-cache'}"]
    measure([*uv, "venv", "--clear", f"--python={sys.executable}", str(venv)], project)
    options = [f"--python={installation.python}", f"--constraints={constraints}", "--compile-bytecode"]
    measure([*uv, "pip", "install", *options, "--editable=.", *requirements], project)
    stamp.write_text(wanted, encoding="utf-8")


def _uv(cwd: Path) -> str:
    """The path of uv, which is installed on first use."""
    folder = cache_folder() / "uv"
    if not (folder / "bin/uv").exists():
        pip = [sys.executable, "-m", "pip", "install", f"--constraint={CONSTRAINTS}"]
        measure([*pip, f"--target={folder}", "uv"], cwd)
    return str(folder / "bin/uv")
