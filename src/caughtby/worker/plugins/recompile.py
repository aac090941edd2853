"""Compiles one function with edits in it, and a probe at each edited statement."""

import __future__

import ast
import inspect
from collections.abc import Mapping, Sequence
from types import CodeType

from caughtby.engine.messages import Swap
from caughtby.engine.plan.probes import Function, code_objects, compiling, first_line, marked, marking
from caughtby.engine.plan.swaps import parse_function
from caughtby.model.mutant import apply_edits

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
Place = tuple[str, int]  # a function's name and first line


def recompile(text: str, swaps: Sequence[Swap], old: Mapping[Place, CodeType]) -> dict[Place, CodeType]:
    """New code in place of `old`: that of the function, and of closures that it has already made.

    Raises ValueError if there is none that could stand in for it.
    """
    if not old:
        return {}
    try:
        with compiling("error"):  # a SyntaxWarning can fail an import
            module, nodes = _edited(text, swaps)
            new = _compile(module, nodes, old)
            if any(new[place].co_freevars != code.co_freevars for place, code in old.items()):
                # A live closure has a fixed shape, so mention the variables that the edit no longer uses.
                for place, code in old.items():
                    nodes[place].body += ast.parse(f"if 0: [{', '.join(code.co_freevars)}]").body
                new = _compile(module, nodes, old)
    except (SyntaxError, Warning, RecursionError, KeyError) as error:
        raise ValueError(f"it does not compile on its own: {error!r}") from None
    for place, code in old.items():
        if code.co_freevars != new[place].co_freevars or (code.co_flags ^ new[place].co_flags) & _RESUMABLE:
            raise ValueError("the function changes its kind or its closure")
    return new


def _edited(text: str, swaps: Sequence[Swap]) -> tuple[ast.Module, dict[Place, Function]]:
    """The function inside empty classes that mangle its names as the real ones do, and its parts."""
    (start, end), (_, line) = swaps[0].span, swaps[0].functions[0]
    edits = [(swap.start - start, swap.end - start, swap.text) for swap in swaps]
    edited = apply_edits(text[start:end], edits)
    module, nodes = ast.Module([parse_function(edited, line)], []), dict[Place, Function]()
    for swap in swaps:
        earlier = (other for other in swaps if other.start < swap.offset)
        shift = sum(len(other.text) - (other.end - other.start) for other in earlier)
        before = edited[: swap.offset - start + shift]
        at = line + before.count("\n"), len(before.rpartition("\n")[2].encode())
        nodes.update(zip(swap.functions, _add_probe(module, at, swap.probe) or (), strict=True))
    for name in reversed(swaps[0].classes):
        holder = ast.parse(f"class {name}: pass")
        holder.body[0].body = module.body  # type: ignore[attr-defined]
        module = holder
    return module, nodes


def _add_probe(node: ast.AST, at: tuple[int, int], number: int) -> list[Function] | None:
    """To the statement or lambda at this line and column. Gives the functions around it, if it is there."""
    for _, value in ast.iter_fields(node):
        for index, child in enumerate(value if isinstance(value, list) else [value]):
            if isinstance(child, ast.stmt | ast.Lambda):
                if not first_line(child) <= at[0] <= (child.end_lineno or 0):
                    continue
                if (child.lineno, child.col_offset) == at:
                    if isinstance(child, ast.Lambda):
                        child.body = marked(number, child.body)
                    else:
                        value.insert(index, marking(number, child))
                    return []
            if isinstance(child, ast.AST) and (inner := _add_probe(child, at, number)) is not None:
                return [child, *inner] if isinstance(child, Function) else inner
    return None


def _compile(
    module: ast.Module, nodes: Mapping[Place, Function], old: Mapping[Place, CodeType]
) -> dict[Place, CodeType]:
    model = next(iter(old.values()))
    flags = model.co_flags & __future__.annotations.compiler_flag
    codes = dict(code_objects(compile(module, model.co_filename, "exec", flags, dont_inherit=True)))
    return {place: codes[nodes[place].name, first_line(nodes[place])] for place in old}
