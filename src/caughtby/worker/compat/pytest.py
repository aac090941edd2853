"""The private names of pytest and pluggy."""

from importlib import import_module
from typing import Any

import pluggy
import pytest


def mismatches() -> list[str]:
    runner = import_module("_pytest.runner")
    needed = [
        (import_module("_pytest.config"), "default_plugins"),
        (getattr(runner, "SetupState", None), "teardown_exact"),
        (pytest.Item, "_repr_failure_py"),
        (pytest.FixtureDef, "finish"),
        (pluggy.HookCaller, "_remove_plugin"),
    ]
    missing = [name for owner, name in needed if not hasattr(owner, name)]
    if "_setupstate" not in runner.pytest_runtest_teardown.__code__.co_names:
        missing.append("_setupstate")
    return [f"{name} of pytest {pytest.__version__}" for name in missing]


def import_default_plugins() -> None:
    if not mismatches():
        for name in import_module("_pytest.config").default_plugins:
            import_module(f"_pytest.{name}")


def tear_down_fixtures(session: pytest.Session) -> None:
    session._setupstate.teardown_exact(None)


def tear_down_fixture(fixture: pytest.FixtureDef[Any], request: Any) -> None:
    fixture.finish(request)


def skip_failure_report(item: pytest.Item) -> None:
    """Pytest's account of a failure takes longer than most tests, and so does finding a test's line."""
    vars(item)["_repr_failure_py"] = lambda *_, **__: "failed"
    if isinstance(item, pytest.Function):
        vars(item).setdefault("location", (item.nodeid.partition("::")[0], 0, item.name))


def unhook(config: pytest.Config, plugin_name: str, *hooks: str) -> None:
    """Keep a plugin, if it is there, but no longer call it for these hooks."""
    plugin = config.pluginmanager.get_plugin(plugin_name)
    for hook in (getattr(config.hook, name) for name in hooks):
        if any(implementation.plugin is plugin for implementation in hook.get_hookimpls()):
            hook._remove_plugin(plugin)
