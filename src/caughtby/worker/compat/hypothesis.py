"""Hypothesis's private names. Nothing here may be called before the project has imported Hypothesis."""

import gzip
import inspect
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from caughtby.model.errors import UsageError
from caughtby.project.files import write_atomically

_STATE = "core:StateForActualGivenExecution"
_FOR_SEEDING = (
    _STATE,
    "core:get_random_for_wrapped_test",
    "internal.conjecture.providers:_get_local_constants",
    "internal.conjecture.providers:_local_constants",
    "internal.conjecture.providers:CONSTANTS_CACHE.cache",
    "internal.constants_ast:_constants_from_source",
)
_FOR_REPLAY = (
    f"{_STATE}.run_engine",
    "core:default_executor",
    "core:Stuff.given_kwargs",
    "_settings:local_settings",
    "control:BuildContext",
    "internal.charmap:charmap_file",
    "internal.conjecture.data:ConjectureData.for_choices",
    "internal.entropy:deterministic_PRNG",
)
_STATE_ARGUMENTS = ["self", "stuff", "test", "settings", "random", "wrapped_test"]


def _find(name: str) -> Any:
    module, _, path = name.partition(":")
    found = import_module(f"hypothesis.{module}")
    for part in path.split("."):
        found = getattr(found, part)
    return found


def _missing(names: tuple[str, ...]) -> list[str]:
    missing = []
    for name in names:
        try:
            _find(name)
        except ImportError, AttributeError:
            missing.append(f"hypothesis.{name.replace(':', '.')}")
    return missing


def seeding_mismatches() -> list[str]:
    if missing := _missing(_FOR_SEEDING):
        return missing
    arguments = list(inspect.signature(_find(_STATE).__init__).parameters)
    marks_seeds = "_hypothesis_internal_use_generated_seed" in _find(_FOR_SEEDING[1]).__code__.co_names
    return [] if arguments[:6] == _STATE_ARGUMENTS and marks_seeds else ["the start of a @given test"]


def replay_mismatches() -> list[str]:
    return _missing(_FOR_REPLAY)


def control_each_given(seed: int, adjust: Callable[[Any], Any]) -> None:
    """`adjust` gives the settings to use. A test that has no seed of its own gets this one."""
    state_class = _find(_STATE)
    start = state_class.__init__

    def seeded(
        state: Any, stuff: Any, test: Any, settings: Any, random: Any, given: Any, **rest: Any
    ) -> None:
        if given._hypothesis_internal_use_generated_seed is not None:
            given._hypothesis_internal_use_generated_seed, random = None, Random(seed)
        start(state, stuff, test, adjust(settings), random, given, **rest)

    state_class.__init__ = seeded


def take_constants_from(pool: Callable[[], Any]) -> None:
    _find("internal.conjecture:providers")._get_local_constants = pool


def constants_in(texts: list[bytes]) -> Any:
    """What Hypothesis likes to draw, given that these modules are under test."""
    providers = _find("internal.conjecture:providers")
    pool = providers._local_constants  # empty, and sorted as Hypothesis needs
    for text in texts:
        with suppress(SyntaxError, ValueError, RecursionError):
            pool = pool | _find("internal.constants_ast:_constants_from_source")(text, limit=True)
    providers.CONSTANTS_CACHE.cache.clear()
    return pool


def has_drawn_text() -> bool:
    return bool(_find("internal.charmap:charmap_file")().exists())


def store_utf8_table(folder: Path) -> None:
    """Without this, Hypothesis spends a second finding that UTF-8 encodes all but the surrogates."""
    table = folder / "unicode_data" / unicodedata.unidata_version / "codec-v2-utf-8.json.gz"
    if not table.exists():
        with suppress(UsageError):
            write_atomically(table, gzip.compress(b"[[[0, 55295], [57344, 1114111]], []]"))


class Given:
    """One call of a @given test, after its explicit examples."""

    def __init__(self, state: Any, run: Callable[[Any], None]) -> None:
        self._state, self._run = state, run
        self.function: object = state.wrapped_test
        self.strategies: dict[str, object] = state.stuff.given_kwargs
        self.has_executor = state.test_runner is not _find("core:default_executor")
        self.body: Callable[..., object] = state.test

    def draw_and_run(self, body: Callable[..., object] | None = None) -> None:
        """As usual, or with another body."""
        __tracebackhide__ = True
        if body:
            self._state.test = wraps(self.body, updated=())(body)
        self._run(self._state)

    def what_decides_draws(self) -> object:
        """Besides the strategies."""
        settings = self._state.settings
        return settings.max_examples, settings.phases, settings.backend, self._state.random.getstate()[1]

    @contextmanager
    def replaying(self) -> Iterator[None]:
        self._state.ever_executed = True
        data = _find("internal.conjecture.data:ConjectureData").for_choices([])
        context = _find("control:BuildContext")(data, wrapped_test=self.function)
        with _find("_settings:local_settings")(self._state.settings), context:
            yield

    @contextmanager
    def example(self, drawn: dict[str, object]) -> Iterator[tuple[Any, dict[str, object]]]:
        """Seeds the global generators as for a drawn example, and gives the arguments of the body."""
        with _find("internal.entropy:deterministic_PRNG")():
            yield self._state.stuff.args, self._state.stuff.kwargs | drawn

    def is_steered(self) -> bool:
        """Whether the running example has called `target`."""
        return bool(_find("control:current_build_context")().data.target_observations)


def around_each_given(around: Callable[[Given], None]) -> None:
    state_class = _find(_STATE)
    run = state_class.run_engine

    def run_within(state: Any) -> None:
        __tracebackhide__ = True
        around(Given(state, run))

    state_class.run_engine = run_within
