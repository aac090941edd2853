"""Our own operators, for the slips of numeric code. Each yields a span of the file and the text for it."""

from collections.abc import Callable, Iterator
from typing import Any

import libcst as cst

from caughtby.mutants.automatic.rewriting import Replacements, as_operand, only_receiver, span_of
from caughtby.mutants.automatic.syntax import NodeChange, Tree, is_name, last_name

_LIBRARIES = ("math", "np", "numpy", "jnp", "torch", "tf", "xp")
_ROUNDING = {"round": "round", "around": "round", "rint": "round", "floor": "floor", "ceil": "ceil"}
_TRANSPOSES = {"t", "transpose", "swapaxes", "swapdims", "permute"}
_PRODUCTS = (cst.Multiply, cst.Divide, cst.FloorDivide, cst.Modulo, cst.MatrixMultiply)


def _both_ways(*pairs: tuple[str, str]) -> dict[str, str]:
    return dict(pairs) | {other: one for one, other in pairs}


_WIDTHS = _both_ways(("float32", "float64"))
_TORCH_WIDTHS = _both_ways(("float", "double"))
_QUANTIFIERS = _both_ways(("any", "all"))
_EXTREMES = _both_ways(
    *((f"{prefix}min", f"{prefix}max") for prefix in ("", "a", "arg", "nan", "nanarg", "cum", "clamp_")),
    ("minimum", "maximum"),
)


def _library(call: cst.Call) -> str:
    """`np` for `np.floor(x)`; empty for a method or a bare function."""
    owner = call.func.value if isinstance(call.func, cst.Attribute) else None
    return last_name(owner) if is_name(owner, *_LIBRARIES) else ""


def _receiver(node: cst.BaseExpression) -> cst.BaseExpression | None:
    """`x` for `x.name`, if it can be an array."""
    if isinstance(node, cst.Attribute) and not is_name(node.value, "self", "cls", *_LIBRARIES):
        return node.value
    return None


def _positional(call: cst.Call) -> list[cst.BaseExpression]:
    """The arguments, if all are plain positional ones."""
    return [] if any(arg.keyword or arg.star for arg in call.args) else [arg.value for arg in call.args]


def _called(call: cst.Call) -> str:
    return last_name(call.func) if isinstance(call.func, cst.Name | cst.Attribute) else ""


def _renamed(tree: Tree, node: cst.BaseExpression, names: dict[str, str]) -> Replacements:
    name = node.attr if isinstance(node, cst.Attribute) else node
    if isinstance(name, cst.Name) and name.value in names:
        yield span_of(tree, name), names[name.value]


def rounding(tree: Tree, call: cst.Call) -> Replacements:
    mode = _ROUNDING.get(_called(call))
    if mode is None:
        return
    library, receiver, values = _library(call), _receiver(call.func), _positional(call)
    if receiver and not call.args:
        x = as_operand(tree, receiver)  # numpy's arrays have .round() but no .floor()
        forms = (f"{x}.round()", f"({x} // 1)", f"(-(-{x} // 1))", f"(({x} + 0.5) // 1)")
    elif len(values) == 1 and library:
        x, plain = as_operand(tree, values[0]), tree.source(values[0])
        nearest = "round" if library == "math" else f"{library}.round"
        down = f"{library}.floor"
        forms = (f"{nearest}({plain})", f"{down}({plain})", f"{library}.ceil({plain})", f"{down}({x} + 0.5)")
    elif len(values) == 1 and isinstance(call.func, cst.Name):
        x, plain = as_operand(tree, values[0]), tree.source(values[0])  # the file may not import math
        forms = (f"round({plain})", f"int({x} // 1)", f"int(-(-{x} // 1))", f"int(({x} + 0.5) // 1)")
    else:
        return
    for other, text in zip(("round", "floor", "ceil", "half up"), forms, strict=True):
        if other != mode:
            yield span_of(tree, call), text


def precision(tree: Tree, node: cst.Attribute | cst.SimpleString) -> Replacements:
    if isinstance(node, cst.SimpleString):
        if other := _WIDTHS.get(node.value[1:-1]):
            yield span_of(tree, node), f"{node.quote}{other}{node.quote}"
        return
    yield from _renamed(tree, node, _WIDTHS)
    if node.attr.value in _TORCH_WIDTHS:
        call = tree.site(node).parent.node
        if is_name(node.value, "torch") or (isinstance(call, cst.Call) and not call.args and _receiver(node)):
            yield from _renamed(tree, node, _TORCH_WIDTHS)


def axis(tree: Tree, call: cst.Call) -> Replacements:
    for arg in call.args:
        if arg.keyword and arg.keyword.value in ("axis", "dim"):
            for other in ("0", "-1"):
                if tree.source(arg.value) != other:
                    yield tree.outer_span(tree.site(arg.value)), other


def clamp(tree: Tree, call: cst.Call) -> Replacements:
    """mutmut's `argument.removal` already drops either bound of `clip(x, low, high)`."""
    name = _called(call)
    if name in ("clamp", "clip", "clamp_min", "clamp_max"):
        if (receiver := _receiver(call.func)) and len(call.args) == 1:
            yield only_receiver(tree, call, receiver)
        elif _library(call) and len(call.args) == 2 and not (call.args[0].keyword or call.args[0].star):
            yield span_of(tree, call), as_operand(tree, call.args[0].value)
    elif is_name(call.func, "min", "max") or (name in ("minimum", "maximum") and _library(call)):
        values = _positional(call)
        for value in values if len(values) == 2 else ():
            number = value.expression if isinstance(value, cst.UnaryOperation) else value
            if not isinstance(number, cst.BaseNumber):
                yield span_of(tree, call), as_operand(tree, value)


def min_max(tree: Tree, call: cst.Call) -> Replacements:
    if isinstance(call.func, cst.Attribute) or is_name(call.func, "min", "max"):
        yield from _renamed(tree, call.func, _EXTREMES)


def any_all(tree: Tree, call: cst.Call) -> Replacements:
    yield from _renamed(tree, call.func, _QUANTIFIERS)


def truthiness(tree: Tree, node: cst.Comparison) -> Replacements:
    match node.comparisons:
        case [cst.ComparisonTarget(operator=cst.Is(), comparator=cst.Name(value="None"))]:
            yield span_of(tree, node), f"not {tree.source(node.left)}"
        case [cst.ComparisonTarget(operator=cst.IsNot(), comparator=cst.Name(value="None"))]:
            yield span_of(tree, node), f"bool({tree.source(node.left)})"


def operand_swap(tree: Tree, node: cst.BinaryOperation) -> Replacements:
    if not isinstance(node.operator, cst.Subtract | cst.Divide | cst.MatrixMultiply):
        return
    left, right = tree.source(node.left), tree.source(node.right)
    peers = (cst.Add, cst.Subtract) if isinstance(node.operator, cst.Subtract) else _PRODUCTS
    start, end = span_of(tree, node)
    between = tree.text[start + len(left) : end - len(right)]
    if isinstance(node.left, cst.BinaryOperation) and isinstance(node.left.operator, peers):
        left = as_operand(tree, node.left)
    yield (start, end), f"{right}{between}{left}"


def transpose(tree: Tree, node: cst.Call | cst.Attribute) -> Replacements:
    if isinstance(node, cst.Attribute):
        if node.attr.value in ("T", "mT") and (receiver := _receiver(node)) and _is_read(tree, node):
            yield only_receiver(tree, node, receiver)
    elif _called(node) in _TRANSPOSES:
        if (receiver := _receiver(node.func)) and not (_called(node) == "t" and node.args):
            yield only_receiver(tree, node, receiver)
        elif _library(node) and node.args and not (node.args[0].keyword or node.args[0].star):
            yield span_of(tree, node), as_operand(tree, node.args[0].value)


def _is_read(tree: Tree, node: cst.Attribute) -> bool:
    holder = tree.site(node).parent.node
    return getattr(holder, "target", None) is not node and not isinstance(
        holder, cst.ImportAlias | cst.ImportFrom | cst.LazyImportFrom
    )


def detach(tree: Tree, call: cst.Call) -> Replacements:
    if _called(call) == "detach" and not call.args and (receiver := _receiver(call.func)):
        yield only_receiver(tree, call, receiver)


_OPERATORS: dict[type, tuple[Callable[[Tree, Any], Replacements], ...]] = {
    cst.Call: (rounding, axis, clamp, min_max, any_all, transpose, detach),
    cst.Attribute: (precision, transpose),
    cst.SimpleString: (precision,),
    cst.Comparison: (truthiness,),
    cst.BinaryOperation: (operand_swap,),
}


def numeric_changes(tree: Tree) -> Iterator[NodeChange]:
    for site in tree.sites:
        for operator in _OPERATORS.get(type(site.node), ()):
            for span, text in operator(tree, site.node):
                yield tree.change(operator.__name__, site, span, text)
