"""Decides whether an edit can be made to live functions. The worker compiles it (see its live.py)."""

import ast
import marshal

from caughtby.engine.messages import Swap
from caughtby.engine.plan.probes import Function, ProbedFile, Statement, compiling, first_line
from caughtby.model.mutant import Edit


def swap_for(probed: ProbedFile, edit: Edit) -> tuple[Swap, Statement] | None:
    """For an edit within one statement. With it comes a statement that runs whenever the edit can matter."""
    statement = probed.enclosing(edit.start, edit.end)
    if not statement or not (functions := _functions_around(statement)):
        return None
    unit, defaults = functions[0], None
    assert unit.entry
    if statement is unit or statement.start < unit.entry.start:
        if (defaults := _new_defaults(probed, unit, edit)) is None:
            return None
        statement = unit.entry
    while statement.parent and statement.parent.probe == statement.probe:  # in the body of a class
        statement = statement.parent
    swap = Swap(
        edit.file.path,
        edit.start,
        edit.end,
        edit.text,
        probe=statement.probe,
        offset=probed.offset(statement.node.lineno, statement.node.col_offset),
        span=_lines_of(probed, unit),
        classes=tuple(outer.node.name for outer in unit.ancestry() if isinstance(outer.node, ast.ClassDef)),
        functions=tuple(
            (outer.node.name, first_line(outer.node))
            for outer in statement.ancestry()[:-1]
            if isinstance(outer.node, Function)
        ),
        defaults=marshal.dumps(defaults) if defaults else b"",
    )
    return swap, statement


def entry_of_patched_function(probed: ProbedFile, edit: Edit) -> Statement | None:
    """If a patch changes only what one function does when it is called: the first statement of that."""
    end = edit.end - probed.file.text[edit.start : edit.end].endswith("\n")
    # A patch may add lines at the end of a function, or take in a comment after its last statement.
    statement = (
        probed.enclosing(edit.start, end)
        or probed.enclosing(end - 1, end - 1)
        or probed.enclosing(edit.start, edit.start)
    )
    functions = _functions_around(statement) if statement else []
    return functions[0].entry if functions and _new_defaults(probed, functions[0], edit) is not None else None


def parse_function(text: str, line: int) -> Function:
    """The one function in `text`, which may be indented, as if it stood at this line."""
    is_indented = text[:1].isspace()
    body = ast.parse(("if 1:" if is_indented else "") + "\n" * (line - 1) + text).body
    match body:
        case [ast.If(body=inner, orelse=[])] if is_indented:
            body = inner
    match body:
        case [ast.FunctionDef() | ast.AsyncFunctionDef() as function]:
            return function
    raise ValueError("the edit leaves something other than one function")


def _functions_around(statement: Statement) -> list[Statement]:
    return [outer for outer in statement.ancestry() if outer.entry]


def _lines_of(probed: ProbedFile, unit: Statement) -> tuple[int, int]:
    return probed.line_starts[first_line(unit.node) - 1], probed.line_starts[unit.node.end_lineno or 0]


def _new_defaults(probed: ProbedFile, unit: Statement, edit: Edit) -> dict[int | str, object] | None:
    """None if the edit changes anything else that the `def` statement evaluates, or anything beyond it."""
    assert isinstance(unit.node, Function)
    text, (start, end) = probed.file.text, _lines_of(probed, unit)
    edited = text[start : edit.start] + edit.text + text[edit.end : end]
    if not start <= edit.start <= edit.end <= end or (end <= len(text) and not edited.endswith("\n")):
        return None
    try:
        with compiling("error"):  # a SyntaxWarning can fail an import
            mutated = parse_function(edited, first_line(unit.node))
            compile(ast.Module([mutated], []), probed.file.path, "exec", dont_inherit=True)
        return _changed_defaults(unit.node, mutated)
    except SyntaxError, ValueError, Warning, RecursionError:
        return None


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
