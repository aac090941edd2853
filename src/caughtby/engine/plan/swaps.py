"""Decides whether an edit can be made to live functions, and compiles just the function that it changes."""

import __future__

import ast
import inspect
import marshal
from dataclasses import dataclass
from types import CodeType

from caughtby.engine.messages import Swap
from caughtby.engine.plan.probes import Function, ProbedFile, Statement, code_objects, compiling, first_line
from caughtby.model.mutant import Edit

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@dataclass(frozen=True)
class Swappable:
    """The swaps do what the edit does, from the moment that they are made."""

    swaps: tuple[Swap, ...]
    trigger: Statement  # runs whenever the edit can matter


def prepare_swap(probed: ProbedFile, edit: Edit, *, within_statement: bool) -> Swappable | None:
    end = edit.end - probed.file.text[edit.start : edit.end].endswith("\n")
    statement = probed.enclosing(edit.start, end)
    if not statement and not within_statement:
        # A patch may add lines at the end of a function, or take in a comment after its last statement.
        statement = probed.enclosing(end - 1, end - 1) or probed.enclosing(edit.start, edit.start)
    functions = [outer for outer in statement.ancestry() if outer.entry] if statement else []
    if not statement or not functions or not probed.code:
        return None
    unit = functions[0]
    assert isinstance(unit.node, Function) and unit.entry
    try:
        with compiling("error"):  # a SyntaxWarning can fail an import
            module, mutated = _parse_alone(probed, unit, edit)
            defaults = _changed_defaults(unit.node, mutated)
            if defaults:
                place = probed.file.path, mutated.name, first_line(mutated)
                return Swappable((Swap(*place, defaults=marshal.dumps(defaults)),), unit.entry)
            # Earlier closures get the new code too. A nested header belongs to the code around it.
            holders = (
                [function for function in functions if function is not statement] if within_statement else []
            )
            swaps = _compile(probed, module, holders or [unit])
    except (SyntaxError, ValueError, Warning, RecursionError):
        return None
    return Swappable(swaps, statement if holders else unit.entry)


def _parse_alone(probed: ProbedFile, unit: Statement, edit: Edit) -> tuple[ast.Module, Function]:
    """The edited function at its own line, inside empty classes that mangle its names as the real ones do."""
    text, line = probed.file.text, first_line(unit.node)
    start, end = probed.line_starts[line - 1], probed.line_starts[unit.node.end_lineno or 0]
    if not start <= edit.start <= edit.end <= end:
        raise ValueError("the edit reaches beyond the function")
    edited = text[start : edit.start] + edit.text + text[edit.end : end]
    if end <= len(text) and not edited.endswith("\n"):
        raise ValueError("the edit joins the function to the next line")
    indented = unit.node.col_offset > 0
    module = ast.parse(("if 1:" if indented else "") + "\n" * (line - 1) + edited)
    match module.body:
        case [ast.If(body=[ast.FunctionDef() | ast.AsyncFunctionDef() as function], orelse=[])] if indented:
            pass
        case [ast.FunctionDef() | ast.AsyncFunctionDef() as function] if not indented:
            pass
        case _:
            raise ValueError("the edit leaves more than one function")
    module.body = [function]
    for outer in reversed(unit.ancestry()):
        if isinstance(outer.node, ast.ClassDef):
            holder = ast.parse(f"class {outer.node.name}: pass")
            holder.body[0].body = module.body  # type: ignore[attr-defined]
            module = holder
    return module, function


def _changed_defaults(original: Function, mutated: Function) -> dict[int | str, object]:
    """Raises ValueError if anything else differs that the `def` statement itself evaluates."""

    def header(node: Function) -> list[object]:
        args = node.args
        parts = [
            *node.decorator_list,
            node.returns,
            *getattr(node, "type_params", ()),
            None,
            *args.posonlyargs,
            None,
        ]
        parts += [*args.args, None, args.vararg, *args.kwonlyargs, None, args.kwarg]
        place = [first_line(node), node.col_offset]
        return [
            type(node),
            node.name,
            *place,
            ast.get_docstring(node, False),
            *(p and ast.dump(p) for p in parts),
        ]

    def defaults(node: Function) -> dict[int | str, ast.expr]:
        keywords = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        return {**dict(enumerate(node.args.defaults)), **{arg.arg: value for arg, value in keywords if value}}

    old, new = defaults(original), defaults(mutated)
    if header(original) != header(mutated) or old.keys() != new.keys():
        raise ValueError("the header changed")
    changed = {key: value for key, value in new.items() if ast.dump(value) != ast.dump(old[key])}
    for key, value in changed.items():
        if (
            not isinstance(value, ast.Constant)
            or not isinstance(old[key], ast.Constant)
            or str(key)[:2] == "__"
        ):
            raise ValueError("a default is computed, or its name is mangled")
    return {key: ast.literal_eval(value) for key, value in changed.items()}


def _compile(probed: ProbedFile, module: ast.Module, functions: list[Statement]) -> tuple[Swap, ...]:
    assert probed.code
    flags = probed.code.co_flags & __future__.annotations.compiler_flag
    keys = [(function.node.name, first_line(function.node)) for function in functions]  # type: ignore[union-attr]
    if not probed.codes.keys() >= set(keys):
        raise ValueError("the compiler has dropped the function as dead code")
    old = [probed.codes[key] for key in keys]

    def compiled() -> list[CodeType]:
        codes = dict(code_objects(compile(module, probed.file.path, "exec", flags, dont_inherit=True)))
        if not codes.keys() >= set(keys):
            raise ValueError("a function moved")
        return [codes[key] for key in keys]

    new = compiled()
    if [code.co_freevars for code in old] != [code.co_freevars for code in new]:
        # A live function's closure has a fixed shape, so mention the variables that the edit no longer uses.
        for node in ast.walk(module):
            if isinstance(node, Function) and (key := (node.name, first_line(node))) in keys:
                node.body += ast.parse(f"if 0: [{', '.join(probed.codes[key].co_freevars)}]").body
        new = compiled()
    for before, after in zip(old, new, strict=True):
        if before.co_freevars != after.co_freevars or (before.co_flags ^ after.co_flags) & _RESUMABLE:
            raise ValueError("the function changed its kind or its closure")
    return tuple(
        Swap(probed.file.path, *key, marshal.dumps(code)) for key, code in zip(keys, new, strict=True)
    )
