"""Bends pytest's options to the job, and spares it work that only serves its own report."""

from collections.abc import Generator
from functools import cache

import pytest

from caughtby.worker.compat.pytest import skip_failure_report, unhook

# These would make a verdict depend on something other than the tests' results, or write files.
_NEUTRAL: dict[str, object] = {
    **dict.fromkeys(("usepdb", "trace", "lf", "failedfirst", "newfirst", "stepwise", "looponfail"), False),
    **dict.fromkeys(("xmlpath", "basetemp", "durations", "htmlpath", "log_file"), None),
    "maxfail": 0,
    "numprocesses": 0,
    "distload": False,
    "dist": "no",
    "tx": [],
    "color": "no",
}
_PER_TEST = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")


class NeutralOptions:
    """A plugin."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        early_config.known_args_namespace.cov_source = []  # or pytest-cov would start here
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, int, int]:
        options = vars(config.option)
        options.update({name: value for name, value in _NEUTRAL.items() if name in options})
        if options.get("randomly_seed") in ("default", "last"):
            options["randomly_seed"] = self._seed
        if str(options.get("random_order_seed")).startswith("default:"):
            options["random_order_seed"] = f"default:{self._seed}"
        return (yield)


def silence(session: pytest.Session, *, explain_assertions: bool) -> None:
    config = session.config
    vars(config.option).update(no_summary=True)
    unhook(config, "terminalreporter", "pytest_sessionfinish", *_PER_TEST)
    unhook(config, "logging-plugin", *_PER_TEST)  # these only serve its live log
    vars(session)["gethookproxy"] = cache(session.gethookproxy)  # asked for eleven times in each test
    for remembers_the_run in ("lfplugin", "nfplugin"):
        unhook(config, remembers_the_run, "pytest_sessionfinish", "pytest_runtest_logreport")
    unhook(config, "hypothesispytest", "pytest_runtest_makereport")  # it writes patches
    if not explain_assertions:  # a diff of two long lists can take so long that it would pass for a hang
        unhook(config, "assertion", "pytest_assertrepr_compare")
    for item in session.items:
        skip_failure_report(item)
