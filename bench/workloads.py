"""The projects that the benchmarks run on. They are downloaded on first use, never committed."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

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


def cache_folder() -> Path:
    """Where downloads and environments are kept between runs. $CAUGHTBY_BENCH_CACHE moves it."""
    default = Path(tempfile.gettempdir(), f"caughtby-bench-{os.getuid()}")
    folder = Path(os.environ.get("CAUGHTBY_BENCH_CACHE") or default).resolve()
    if any((parent / ".git").exists() for parent in (folder, *folder.parents)):
        raise SystemExit(f"{folder} lies in a git repository. Set CAUGHTBY_BENCH_CACHE to another folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_uid != os.getuid():
        raise SystemExit(f"{folder} belongs to another user. Set CAUGHTBY_BENCH_CACHE to another folder.")
    return folder


def copy_repository(target: Path) -> Path:
    """Copy the files of this repository that git does not ignore, as they are now."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in os.fsdecode(subprocess.check_output(command, cwd=REPOSITORY)).split("\0"):
        if (REPOSITORY / name).is_file():  # git also lists files that were deleted since the last commit
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(REPOSITORY / name, target / name)
    return target


@dataclass(frozen=True)
class Workload:
    release: str  # on PyPI; empty for this repository
    package: str  # the folder that mutmut has to copy
    source: tuple[str, ...]  # what is mutated
    tests: tuple[str, ...] = ("tests",)
    pytest_args: tuple[str, ...] = ()
    torch: bool = False
    requirements: tuple[str, ...] = ()  # what its tests need, if it gets an environment of its own
    options: tuple[str, ...] = ()  # for caughtby

    def unpack(self, parent: Path) -> Path:
        """A new copy of the project, with no caches."""
        if not self.release:
            return copy_repository(parent / "caughtby")
        downloads = cache_folder() / "downloads" / self.release
        if not any(downloads.glob("*.tar.gz")):
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", str(downloads)]
            subprocess.run([*pip, "--no-binary", self.release.partition("==")[0], self.release], check=True)
        with tarfile.open(next(downloads.glob("*.tar.gz"))) as archive:
            archive.extractall(parent, filter="data")
            return parent / Path(archive.getnames()[0]).parts[0]

    def command(self, *args: str, python: str = sys.executable) -> list[str]:
        """The caughtby command line, with `args` after the program's name."""
        paths = [f"--source={path}" for path in self.source] + [f"--tests={path}" for path in self.tests]
        return [python, "-P", "-m", "caughtby", *args, *self.options, *paths, "--", *self.pytest_args]


WORKLOADS = {
    "cachetools": Workload("cachetools==8.0.5", "src", ("src/cachetools/__init__.py",)),
    "natsort": Workload(
        "natsort==8.4.0",
        "natsort",
        ("natsort/utils.py",),
        requirements=("pytest-mock",),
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

# Other styles of project, for audit.py.
OTHER_PROJECTS = {
    "inflection": Workload("inflection==0.5.1", "inflection", ("inflection",), ()),
    "parse": Workload("parse==1.20.2", "parse.py", ("parse.py",)),
    "schedule": Workload("schedule==1.2.2", "schedule", ("schedule",), ()),
    "shortuuid": Workload("shortuuid==1.0.13", "shortuuid", ("shortuuid",), ()),
    "toolz": Workload("toolz==1.0.0", "toolz", ("toolz/functoolz.py",), ("toolz",)),
}
