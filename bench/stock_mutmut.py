"""Runs stock mutmut on a workload, and reads its verdicts."""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

import tomlkit
from measure import Measurement, measure
from workloads import Workload

from caughtby.mutants.automatic.adapter import stock_names
from caughtby.project.files import read_source
from caughtby.project.layout import source_files

_FOLDER = "mutmut-work"
_SURVIVED = {0, 5, 33}  # pytest's exit code, or mutmut's own for "no tests"


def configure(workload: Workload, project: Path, **settings: str) -> None:
    file = project / "pyproject.toml"
    document = tomllib.loads(file.read_text(encoding="utf-8") if file.exists() else "")
    document.setdefault("tool", {}).setdefault("mutmut", {}).update(
        mutants_dir=_FOLDER,
        source_paths=[workload.package],
        also_copy=[path.name for path in project.iterdir() if path.name != workload.package],
        only_mutate=source_files(project, workload.source, workload.tests, ()),
        pytest_add_cli_args=list(workload.pytest_args),
        pytest_add_cli_args_test_selection=list(workload.tests),
        **settings,
    )
    file.write_text(tomlkit.dumps(document), encoding="utf-8")


def run(project: Path, jobs: int, *, python: Path | str = sys.executable, **options: Any) -> Measurement:
    """`options` are those of `measure`."""
    return measure([str(python), "-m", "mutmut", "run", f"--max-children={jobs}"], project, **options)


def caught(workload: Workload, project: Path) -> dict[str, bool]:
    """By caughtby's id for each mutant."""
    verdicts = {}
    for path in source_files(project, workload.source, workload.tests, ()):
        recorded = json.loads((project / _FOLDER / f"{path}.meta").read_text(encoding="utf-8"))[
            "exit_code_by_key"
        ]
        codes = {key.rpartition(".")[2]: code for key, code in recorded.items()}
        names = stock_names(read_source(project, path))
        if sorted(codes) != sorted(names.values()):
            raise SystemExit(f"mutmut made other mutants of {path} than caughtby did")
        verdicts |= {mutant: codes[name] not in _SURVIVED for mutant, name in names.items()}
    return verdicts
