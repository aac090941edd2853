"""The projects that the benchmarks run on. They are downloaded on first use, never committed."""

import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

from caughtby.engine.workspace import copy_project
from caughtby.project.files import scratch_folder

REPOSITORY = Path(__file__).resolve().parent.parent

# They need system locales that most machines lack.
_NATSORT_LOCALE_TESTS = {
    "final_data_transform_factory": [
        "final_data_transform_factory_default",
        "final_data_transform_factory_ungroup_and",
    ],
    "input_string_transform_factory": [
        f"input_string_transform_factory_{name}"
        for name in ("cleans_thousands", "does_nothing_with_non_num", "handles_")
    ],
    "natsort_keygen": ["natsort_keygen_with_locale"],
    "natsorted": [
        f"natsorted_{name}"
        for name in (
            "can_sort_locale",
            "can_sort_using_locale",
            "handles_mixed_types_with_locale",
            "locale_bug",
        )
    ],
    "natsorted_convenience": ["humansorted", "index_humansorted"],
    "os_sorted": ["os_sorted_corpus"],
    "parse_number_function": ["parse_number_factory_makes"],
    "parse_string_function": ["parse_string_factory_invariance"],
    "string_component_transform_factory": ["string_component_transform_factory"],
}


@dataclass(frozen=True)
class Workload:
    release: str  # on PyPI; empty for this repository
    package: str  # the folder that mutmut has to copy
    source: tuple[str, ...]  # what is mutated
    tests: tuple[str, ...] = ("tests",)
    pytest_args: tuple[str, ...] = ()
    torch: bool = False

    def unpack(self, parent: Path) -> Path:
        """A new copy of the project, with no caches."""
        if not self.release:
            copy_project(REPOSITORY, parent / "caughtby")
            return parent / "caughtby"
        downloads = scratch_folder(REPOSITORY) / "downloads" / self.release
        if not any(downloads.glob("*.tar.gz")):
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", str(downloads)]
            subprocess.run([*pip, "--no-binary", self.release.partition("==")[0], self.release], check=True)
        with tarfile.open(next(downloads.glob("*.tar.gz"))) as archive:
            archive.extractall(parent, filter="data")
            return parent / Path(archive.getnames()[0]).parts[0]

    def command(self, *args: str) -> list[str]:
        """The caughtby command line, with `args` after the program's name."""
        paths = [f"--source={path}" for path in self.source] + [f"--tests={path}" for path in self.tests]
        return [sys.executable, "-P", "-m", "caughtby", *args, *paths, "--", *self.pytest_args]


WORKLOADS = {
    "cachetools": Workload("cachetools==8.0.5", "src", ("src/cachetools/__init__.py",)),
    "natsort": Workload(
        "natsort==8.4.0",
        "natsort",
        ("natsort/utils.py",),
        pytest_args=tuple(
            f"--deselect=tests/test_{file}.py::test_{name}"
            for file, names in _NATSORT_LOCALE_TESTS.items()
            for name in names
        ),
    ),
    "semver": Workload(
        "semver==3.0.4",
        "src",
        ("src/semver/version.py",),
        # That file's tests pass only once in a process, and mutmut runs them twice.
        pytest_args=("-o", "addopts=", "--ignore=tests/test_pysemver-cli.py"),
    ),
    "chapter": Workload(
        "",
        "impl",
        ("impl/spans.py", "impl/buckets.py", "impl/pcg32.py"),
        ("tests/t5/test_spans.py", "tests/t5/test_buckets.py", "tests/t5/test_pcg32.py"),
        torch=True,
    ),
    "impl": Workload("", "impl", ("impl",), ("tests/t5",), torch=True),
}

# Other styles of project, for the audit.
OTHER_PROJECTS = {
    "inflection": Workload("inflection==0.5.1", "inflection", ("inflection",), ()),
    "parse": Workload("parse==1.20.2", "parse.py", ("parse.py",)),
    "schedule": Workload("schedule==1.2.2", "schedule", ("schedule",), ()),
    "shortuuid": Workload("shortuuid==1.0.13", "shortuuid", ("shortuuid",), ()),
    "toolz": Workload("toolz==1.0.0", "toolz", ("toolz/functoolz.py",), ("toolz",)),
}
