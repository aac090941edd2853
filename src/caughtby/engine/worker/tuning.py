"""Bends pytest's options to the job, and spares it work that only serves its own report."""

from functools import cached_property
from typing import Any

import pytest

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
_PER_TEST_REPORTING = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")


def neutralise(config: pytest.Config, seed: int) -> None:
    options = vars(config.option)
    options.update({name: value for name, value in _NEUTRAL.items() if name in options})
    if options.get("randomly_seed") in ("default", "last"):
        options["randomly_seed"] = seed
    if str(options.get("random_order_seed")).startswith("default:"):
        options["random_order_seed"] = f"default:{seed}"


def forget_last_run(config: pytest.Config) -> None:
    """These plugins would write to the copy at the end of each job."""
    for wrapper in ("lfplugin", "nfplugin"):
        if plugin := config.pluginmanager.get_plugin(wrapper):
            _unhook(config, plugin, ("pytest_sessionfinish", "pytest_runtest_logreport"))


def silence(session: pytest.Session) -> None:
    config = session.config
    vars(config.option).update(no_summary=True)
    _unhook(config, config.pluginmanager.get_plugin("terminalreporter"), _PER_TEST_REPORTING)
    _unhook(config, config.pluginmanager.get_plugin("terminalreporter"), ("pytest_sessionfinish",))
    _unhook(
        config, config.pluginmanager.get_plugin("hypothesispytest"), ("pytest_runtest_makereport",)
    )  # writes patches
    item_class: Any = pytest.Item
    item_class._repr_failure_py = lambda *_, **__: "failed"
    item_class.ihook = cached_property(lambda item: session.gethookproxy(item.path))
    item_class.ihook.__set_name__(item_class, "ihook")
    for item in session.items:
        if isinstance(item, pytest.Function):  # finding the line means reading the source
            vars(item).setdefault("location", (item.nodeid.partition("::")[0], 0, item.name))


def _unhook(config: pytest.Config, plugin: object, hooks: tuple[str, ...]) -> None:
    for name in hooks:
        hook = getattr(config.hook, name)
        if any(implementation.plugin is plugin for implementation in hook.get_hookimpls()):
            hook._remove_plugin(plugin)
