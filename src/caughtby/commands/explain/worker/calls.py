"""Writes a call as its caller would have: `cache[1] = 2`, not `Cache.__setitem__(cache, 1, 2)`."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from caughtby.commands.explain.worker.samples import Samples
from caughtby.commands.explain.worker.spelling import Speller, Unspellable

_OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "add": "+", "sub": "-"}
_OPERATORS |= {"mul": "*", "truediv": "/", "matmul": "@", "and": "&", "or": "|"}
_FORMS = {
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__contains__": "{1} in {0}",
    "__getattr__": "getattr({0}, {1})",
    **{f"__{name}__": f"{name}({{0}})" for name in ("len", "iter", "next", "repr", "str", "bool", "hash")},
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in _OPERATORS.items()},
}
_THROUGH_LIBRARY = {"__copy__": "copy", "__deepcopy__": "deepcopy"}
PAIRED = ("__enter__", "__exit__")  # one alone would be misuse
Options = tuple[tuple[str, str], ...]


class Call(NamedTuple):
    code: str
    options: Options = ()
    statement: bool = False


def members(kind: type) -> Iterator[tuple[str, str, Any]]:
    """Each method's name, its role (method, class, static, get or set) and its function, overrides first."""
    for base in kind.__mro__:
        for name, member in list(vars(base).items()):
            roles: dict[str, Any] = {"method": member}
            if isinstance(member, property):
                roles = {"get": member.fget, "set": member.fset}
            elif isinstance(member, cached_property):
                roles = {"get": member.func}
            elif isinstance(member, classmethod | staticmethod):
                by_class = isinstance(member, classmethod) or name == "__new__"
                roles = {"class" if by_class else "static": member.__func__}
            yield from (
                (name, role, function) for role, function in roles.items() if inspect.isroutine(function)
            )


class CallWriter:
    def __init__(self, speller: Speller, samples: Samples, spell: Callable[[str, object], str]) -> None:
        """`spell` is also told the parameter's name."""
        self._speller, self._samples, self._spell = speller, samples, spell

    def function(self, callee: str, parameters: list[inspect.Parameter], values: Mapping[str, Any]) -> Call:
        """Leaves out an argument that is the default: the test probably did, and a mutant may change it."""
        starred = any(p.kind is p.VAR_POSITIONAL and values.get(p.name) for p in parameters)
        required = sum(parameter.default is parameter.empty for parameter in parameters)
        arguments, options, by_keyword = [], list[tuple[str, str]](), False
        for parameter in parameters:
            name, value = parameter.name, values.get(parameter.name, parameter.default)
            if parameter.kind is parameter.VAR_POSITIONAL:
                arguments += [self._spell("value", item) for item in values.get(name, ())]
            elif parameter.kind is parameter.VAR_KEYWORD:
                for key, item in values.get(name, {}).items():
                    text = self._spell(key, item)
                    arguments.append(f"{key}={text}" if key.isidentifier() else f"**{{{key!r}: {text}}}")
            elif parameter.kind is parameter.POSITIONAL_ONLY or (
                starred and parameter.kind is not parameter.KEYWORD_ONLY
            ):
                arguments.append(self._spell(name, value))
            elif value is parameter.default and value is not parameter.empty:
                by_keyword = True
                options += self.options(parameter)
            else:
                by_keyword |= (
                    parameter.kind is parameter.KEYWORD_ONLY or parameter.default is not parameter.empty
                )
                by_keyword |= required > 2
                arguments.append(f"{name}=" * by_keyword + self._spell(name, value))
        return Call(f"{callee}({', '.join(arguments)})", tuple(options))

    def method(
        self,
        receiver: str,
        name: str,
        role: str,
        parameters: list[inspect.Parameter],
        values: Mapping[str, Any],
    ) -> Call:
        if role == "get":
            return Call(f"{receiver}.{name}")
        if form := f"{{0}}.{name} = {{1}}" if role == "set" else _FORMS.get(name):
            given = (self._spell(p.name, values.get(p.name)) for p in parameters[: form.count("{") - 1])
            return Call(form.format(receiver, *given), statement=" = " in form or form.startswith("del "))
        if name in _THROUGH_LIBRARY:
            return Call(f"{self._speller.module('copy')}.{_THROUGH_LIBRARY[name]}({receiver})")
        if name in ("__getstate__", "__reduce__"):
            pickle = self._speller.module("pickle")
            return Call(f"{pickle}.loads({pickle}.dumps({receiver}))")
        if name.startswith("__") and name not in ("__call__", *PAIRED):
            raise Unspellable
        return self.function(receiver if name == "__call__" else f"{receiver}.{name}", parameters, values)

    def options(self, parameter: inspect.Parameter) -> Options:
        """Values to try for a parameter that was left at its default."""
        default = parameter.default
        if not (default is None or type(default) is object or callable(default)):
            with suppress(Unspellable):
                return ((parameter.name, self._speller.spell(default)),)
        if callable(default) and parameter.annotation is parameter.empty:
            return ()
        return tuple((parameter.name, sample) for sample in self._samples.of(parameter))
