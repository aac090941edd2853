"""A release that lacks a private name which we use is noticed, and the name is given."""

import pkgutil

import pytest

from caughtby.worker.compat import cpython, hypothesis, inspection
from caughtby.worker.compat import pytest as pytest_compat

pytestmark = pytest.mark.versions

NEEDED = {
    cpython.mismatches: ["importlib._bootstrap:_load_unlocked", "threading:_shutdown", "re:_cache"],
    inspection.mismatches: ["_pytest.assertion.rewrite:AssertionRewritingHook"],
    pytest_compat.mismatches: [
        "_pytest.config:default_plugins",
        "_pytest.runner.SetupState:teardown_exact",
        "_pytest.nodes.Node:_repr_failure_py",
        "pytest.FixtureDef:finish",
        "pluggy.HookCaller:_remove_plugin",
    ],
    hypothesis.seeding_mismatches: [
        "hypothesis.core:StateForActualGivenExecution",
        "hypothesis.core:get_random_for_wrapped_test",
        "hypothesis.internal.conjecture.providers:_get_local_constants",
        "hypothesis.internal.conjecture.providers:_local_constants",
        "hypothesis.internal.conjecture.providers:CONSTANTS_CACHE",
        "hypothesis.internal.constants_ast:_constants_from_source",
    ],
    hypothesis.replay_mismatches: [
        "hypothesis.core.StateForActualGivenExecution:run_engine",
        "hypothesis.core:default_executor",
        "hypothesis.core:Stuff",
        "hypothesis._settings:local_settings",
        "hypothesis.control:BuildContext",
        "hypothesis.internal.charmap:charmap_file",
        "hypothesis.internal.conjecture.data.ConjectureData:for_choices",
        "hypothesis.internal.entropy:deterministic_PRNG",
    ],
}


@pytest.mark.parametrize(("check", "path"), [(check, path) for check in NEEDED for path in NEEDED[check]])
def test_a_missing_name_is_named(monkeypatch, check, path):
    assert check() == []
    owner, name = path.split(":")
    with monkeypatch.context() as patch:  # pytest needs it back before this test ends
        patch.delattr(pkgutil.resolve_name(owner), name)
        found = check()
    assert [name in mismatch for mismatch in found] == [True]


@pytest.mark.parametrize(
    ("check", "path", "named"),
    [
        (pytest_compat.mismatches, "_pytest.runner.pytest_runtest_teardown", "_setupstate"),
        (hypothesis.seeding_mismatches, "hypothesis.core.get_random_for_wrapped_test", "@given"),
        (hypothesis.seeding_mismatches, "hypothesis.core.StateForActualGivenExecution.__init__", "@given"),
    ],
)
def test_a_function_that_works_differently_is_noticed(monkeypatch, check, path, named):
    with monkeypatch.context() as patch:
        patch.setattr(path, lambda other: None)
        found = check()
    assert [named in mismatch for mismatch in found] == [True]
