"""The literals in a step's code, for varying and for shrinking."""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from caughtby.commands.explain.names import hint_of, names_in
from caughtby.commands.explain.records import Scenario
from caughtby.commands.explain.worker.spelling import spell_float

Sequence = ast.List | ast.Tuple | ast.Set
NOT_LITERAL = object()


class Slot(NamedTuple):
    """A place in a tree that holds an expression."""

    holder: Any  # a node, or a list of nodes
    key: str | int
    role: str = ""  # for an argument: its keyword, or the callee and position

    @property
    def node(self) -> Any:
        return self.holder[self.key] if isinstance(self.key, int) else getattr(self.holder, self.key)

    def put(self, node: ast.expr) -> None:
        if isinstance(self.key, int):
            self.holder[self.key] = node
        else:
            setattr(self.holder, self.key, node)


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def literal(value: object) -> ast.expr:
    return expression(spell_float(value) if isinstance(value, float) else repr(value))


def value_of(node: ast.AST) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.Call(ast.Name("float"), [ast.Constant("nan" | "inf" | "-inf" as text)]):
            return float(text)
    return NOT_LITERAL


def arguments(tree: ast.AST) -> list[Slot]:
    """The values that a step passes, whole."""
    match tree:
        case ast.Module([ast.Expr(inner) | (ast.Assign() | ast.Delete() as inner)]):
            return arguments(inner)
        case ast.Call(ast.Attribute(ast.Name("monkeypatch"), method), args):  # what it sets, but not where
            return [Slot(args, len(args) - 1)] if method.startswith("set") else []
        case ast.Call(ast.Attribute(ast.Name("base64"), "b64decode")) | ast.BinOp(ast.Name("tmp_path")):
            return []
        case ast.Call(function, args, keywords):
            callee = function.attr if isinstance(function, ast.Attribute) else ast.unparse(function)
            callee = hint_of(callee) or callee
            slots = arguments(function.value) if isinstance(function, ast.Attribute) else []
            slots += [Slot(args, index, f"{callee}:{index}") for index in range(len(args))]
            return slots + [Slot(keyword, "value", keyword.arg) for keyword in keywords if keyword.arg]
        case ast.Assign([target]):
            return [*arguments(target), Slot(tree, "value", "<value>")]
        case ast.Delete([target]):
            return arguments(target)
        case ast.Subscript():
            return [Slot(tree, "slice", "<key>")]
        case ast.Compare(comparators=others):
            return [Slot(tree, "left", "<key>"), Slot(others, 0, "<other>")]
        case ast.BinOp():
            return [Slot(tree, "right", "<other>")]
    return []


def parts(slot: Slot) -> list[Slot]:
    """The slots directly within this one."""
    node = slot.node
    if isinstance(node, Sequence):
        return [Slot(node.elts, index) for index in range(len(node.elts))]
    if isinstance(node, ast.Dict):
        return [Slot(nodes, index) for nodes in (node.keys, node.values) for index in range(len(nodes))]
    if isinstance(node, ast.Lambda) and value_of(node.body) is not NOT_LITERAL:
        return [Slot(node, "body")]
    return arguments(node) if isinstance(node, ast.Call) and value_of(node) is NOT_LITERAL else []


def all_slots(slots: list[Slot]) -> Iterator[Slot]:
    for slot in slots:
        yield slot
        yield from all_slots(parts(slot))


def without_orphans(steps: Scenario) -> Scenario:
    """Drops the steps that use a variable which no earlier step makes, or leave what none has entered."""
    made, entered, kept = set(), list[str](), []
    for step in steps:
        receiver, leaves, _ = step.code.partition(".__exit__(")
        if leaves and receiver not in entered:
            continue
        if all(name in made for name in names_in(step.code) if hint_of(name)):
            made.add(step.name)
            if leaves:
                entered.remove(receiver)
            elif step.code.endswith(".__enter__()"):
                entered.append(step.code.removesuffix(".__enter__()"))
            kept.append(step)
    return tuple(kept)
