"""The arguments for pytest with which a run can go on, after the unmutated tests have failed."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from caughtby.engine.messages import Failed
from caughtby.model.errors import WayOn
from caughtby.project.files import read_text

_DJANGO_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["']\s*,\s*["']([\w.]+)""")
_NOT_SET_UP = re.compile(r"settings are not configured|AppRegistryNotReady|Apps aren't loaded")


def without(failures: Sequence[Failed]) -> WayOn | None:
    if not failures or not all(failed.test for failed in failures):
        return None
    tests = dict.fromkeys(failed.test for failed in failures)
    arguments = [f"--deselect={test}" if "::" in test else f"--ignore={test}" for test in tests]
    return WayOn("To go on without them:", arguments)


def for_django(root: Path, pytest_args: Sequence[str], output: str, *, found_tests: bool) -> WayOn | None:
    """If the project's tests are written for `manage.py test`, which pytest is not set up for."""
    script = root / "manage.py"
    settings = _DJANGO_SETTINGS.search(read_text(script)) if script.is_file() else None
    is_set_up = any(argument.startswith("--ds") for argument in pytest_args)
    if not settings or is_set_up or (found_tests and not _NOT_SET_UP.search(output)):
        return None
    install = "" if find_spec("pytest_django") else "install pytest-django beside Django, then "
    return WayOn(
        f"This is a Django project. To run its tests as manage.py does, {install}use:",
        [f"--ds={settings[1]}", "-o", "python_files=test*.py"],
    )
