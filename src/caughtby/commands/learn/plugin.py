"""A pytest plugin that records what the chapter's public functions return, raise and draw in each test."""

import functools
import inspect
import os
import sys
import types
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from typing import Any

import msgspec
import pytest

from caughtby.commands.learn.calls import Call, Recording, Request
from caughtby.commands.learn.values import Flattened, fingerprint, show
from caughtby.worker.command_plugin import accept_request, add_request_option
from caughtby.worker.compat import inspection
from caughtby.worker.compat.cpython import around_imports

_MAX_CALLS = 200  # of one function in one test: that many from the test, and as many from other functions


def pytest_addoption(parser: pytest.Parser) -> None:
    add_request_option(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> None:
    """This early, as a conftest.py may import the chapter."""
    request = accept_request(parser.parse_known_args(args).caughtby_request, Request)
    early_config.pluginmanager.register(_Recorder(request))


class _Recorder:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._paths = {os.path.realpath(path): path for path in request.functions}
        self._own_modules: set[str] = set()
        self._stack: list[str] = []
        self._busy = False  # describing a value can run the source too
        self._begin("")
        around_imports(self._watch_module)

    def _begin(self, test: str) -> None:
        self._recording = Recording(test)
        self._counts: Counter[tuple[str, bool]] = Counter()
        self._history: dict[int, str] = {}
        self._alive: list[object] = []  # so that no id is used twice

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._begin(item.nodeid)
        with self._past_failures(item):
            result = yield
        with open(self._request.output, "ab") as output:
            data = msgspec.msgpack.encode(self._recording)
            output.write(len(data).to_bytes(8) + data)
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._recording.failed |= report.failed

    @contextmanager
    def _past_failures(self, item: pytest.Item) -> Iterator[None]:
        """One failing example would leave too little to tell two similar mistakes apart."""
        handle = getattr(item.function, "hypothesis", None) if isinstance(item, pytest.Function) else None
        if handle is None or not self._request.thorough:
            yield
            return
        from hypothesis.errors import HypothesisException

        test = handle.inner_test

        @functools.wraps(test)
        def forgiving(*args: Any, **kwargs: Any) -> None:
            try:
                test(*args, **kwargs)
            except HypothesisException:
                raise
            except Exception, pytest.fail.Exception:
                self._recording.failed = True

        handle.inner_test = forgiving
        try:
            yield
        finally:
            handle.inner_test = test

    @contextmanager
    def _watch_module(self, spec: ModuleSpec) -> Iterator[None]:
        yield
        if spec.origin and (path := self._paths.get(os.path.realpath(spec.origin))):
            self._own_modules.add(spec.name)
            for name in self._request.functions[path]:
                with suppress(AttributeError):  # the learner has not written it
                    *classes, last = name.split(".")
                    owner = functools.reduce(getattr, classes, sys.modules[spec.name])
                    setattr(
                        owner, last, self._watched(inspect.getattr_static(owner, last), f"{path}::{name}")
                    )

    def _watched(self, original: Any, function: str) -> Any:
        if isinstance(original, staticmethod | classmethod):
            return type(original)(self._watched(original.__func__, function))
        if isinstance(original, property):
            return original.getter(self._watched(original.fget, function))
        if not callable(original) or isinstance(original, type):
            return original
        try:
            signature = inspection.signature(original)
        except TypeError, ValueError:
            return original

        @functools.wraps(original)
        def watched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if self._busy:
                return original(*args, **kwargs)
            return self._call(function, signature, original, args, kwargs)

        for name in dir(original):  # such as cache_clear
            if not name.startswith("_"):
                setattr(watched, name, getattr(original, name))
        return watched

    def _call(
        self,
        function: str,
        signature: inspect.Signature,
        original: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        self._recording.callees.setdefault(function, set())
        for caller in self._stack:
            self._recording.callees.setdefault(caller, set()).add(function)
        key = shown = ""
        self._counts[function, nested := bool(self._stack)] += 1
        if self._counts[function, nested] <= _MAX_CALLS:
            with self._describing():
                bound = signature.bind(*args, **kwargs)  # by name or by position is all one
                key, shown = self._identify(function, bound.args, bound.kwargs, nested)
        self._stack.append(function)
        try:
            result = original(*args, **kwargs)
        except Exception as error:
            if key and not isinstance(error, NotImplementedError):
                name = type(error).__name__
                self._recording.calls.setdefault(key, Call(function, shown, True, [name], name, False))
            raise
        finally:
            self._stack.pop()
        if key and isinstance(result, types.GeneratorType):
            return self._yields(function, key, shown, result)
        if key:
            self._note(function, key, shown, result, () if nested else (bound.args, bound.kwargs))
        return result

    def _identify(
        self, function: str, args: tuple[Any, ...], kwargs: dict[str, Any], nested: bool
    ) -> tuple[str, str]:
        name = function.partition("::")[2]
        given = args[name.endswith(".__init__") :]  # the object is not made yet
        # The state that an object has reached inside another call depends on how that one is written.
        flat = Flattened(self._is_own, self._history, plain=nested)
        flat.add((given, kwargs))
        key = fingerprint((function, nested, flat.digest()))
        for own in () if nested else (*flat.own, *args[: len(args) - len(given)]):
            self._remember(own, key)
        shown = [*map(show, given), *(f"{keyword}={show(value)}" for keyword, value in kwargs.items())]
        return key, f"{name.removesuffix('.__init__')}({', '.join(shown)})"

    def _note(self, function: str, key: str, shown: str, result: object, arguments: object) -> None:
        with self._describing():
            flat = Flattened(self._is_own, {})
            flat.add(result)
            for own in flat.own if not self._stack else ():
                self._remember(own, key)
            flat.add(arguments)  # a generator that was drawn from, or an array that was written to
            self._recording.calls.setdefault(
                key, Call(function, shown, False, flat.leaves, show(result), flat.coarse)
            )

    def _yields(self, function: str, key: str, shown: str, items: Iterator[object]) -> Iterator[object]:
        for index, item in enumerate(items):
            if index < _MAX_CALLS:
                self._note(function, f"{key}/{index}", f"item {index} of {shown}", item, ())
            yield item

    def _remember(self, own: object, key: str) -> None:
        self._history[id(own)] = key
        self._alive.append(own)

    def _is_own(self, value: object) -> bool:
        return type(value).__module__ in self._own_modules

    @contextmanager
    def _describing(self) -> Iterator[None]:
        """A value that cannot be described is no evidence, and must not disturb the test."""
        self._busy = True
        try:
            with suppress(Exception):
                yield
        finally:
            self._busy = False
