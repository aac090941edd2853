"""The names of the operators, and which of them a choice such as `default,-string` means."""

import re
from typing import NamedTuple

from caughtby.model.errors import UsageError

_MUTMUT = {
    *("argument.keyword", "argument.removal", "assignment", "assignment.augmented", "if_expression"),
    *("keyword", "lambda", "match", "name", "number", "operator", "operator.unary"),
    *("string.lower", "string.method.swap", "string.upper", "string.wrap"),
}
_FLOW = {"condition", "return", "statement.delete", "statement.fail"}
_NUMERIC = {
    *("any_all", "axis", "clamp", "detach", "min_max", "operand_swap", "precision", "rounding", "transpose"),
}
_TORCH = {f"torch.{name}" for name in ("clone", "detach", "device", "dtype", "in_place", "mode")}
_DEFAULT = _MUTMUT | _FLOW | _NUMERIC
ALL = frozenset({*_DEFAULT, *_TORCH, "truthiness"})
_GROUPS = {
    "default": _DEFAULT,
    "all": ALL,
    "mutmut": _MUTMUT,
    "flow": _FLOW,
    "numeric": _NUMERIC,
    "torch": _TORCH,
}


class Operators(NamedTuple):
    filtered: frozenset[str]  # applied to all code, less what no test could or should catch
    stock: frozenset[str]  # applied exactly as stock mutmut does


def parse_operators(text: str) -> Operators:
    """Words apply from left to right. If the first has a sign, they change the default."""
    words = re.findall(r"[+-]?\s*[^\s,+-]+", text) or ["default"]
    filtered, stock = set(_DEFAULT if words[0][0] in "+-" else ()), set[str]()
    for word in words:
        name = word.lstrip("+-").strip()
        if word[0] == "-":
            filtered -= named_by(name)
            stock -= named_by(name)
        else:
            (stock if name == "mutmut" else filtered).update(named_by(name))
    if not filtered | stock:
        raise UsageError(f"The operators {text!r} leave none. Add one, or remove fewer.")
    return Operators(frozenset(filtered), frozenset(stock))


def named_by(word: str) -> set[str]:
    """A group, or an operator with all those whose names go on from it, as `string.wrap` from `string`."""
    if found := _GROUPS.get(word) or {name for name in ALL if f"{name}.".startswith(f"{word}.")}:
        return set(found)
    raise UsageError(
        f"There is no operator {word!r}. Choose from the groups {', '.join(_GROUPS)}, "
        f"or from: {', '.join(sorted(ALL))}."
    )
