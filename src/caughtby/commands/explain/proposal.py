"""A finding as a person would write it: the input, and a test."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

from msgspec import Struct
from msgspec.structs import replace

from caughtby.commands.explain.names import (
    FIRST_ARGUMENT,
    RAISED,
    fixtures_in,
    free_name,
    hint_of,
    is_import,
    names_in,
    needed_by,
    number_of,
    substitute,
)
from caughtby.commands.explain.records import Check, Finding, Line, Script
from caughtby.model.mutant import Mutant

_WIDTH = 88
_STRINGS = re.compile(r"""'((?:[^'"\\\n]|\\[^'])*)'|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


class Proposal(Struct, frozen=True):
    input: str
    subject: str  # what to look at after the input; empty for its last line
    original: str
    mutant: str
    name: str
    test: str  # a whole file
    missing_kinds: tuple[str, ...]  # the required ones, if the test is of none


def propose(finding: Finding, mutant: Mutant, required_kinds: Sequence[str] = ()) -> Proposal:
    script = _without_numbers(finding.script)
    lines = _readable(_inlined(list(script.lines)), script.preamble)
    *before, last = lines
    subject = last.checks[0].subject if finding.subject else ""
    body = [text for line in before for text in _statements(line)]
    if last.checks and last.checks[0].subject == last.name:
        steps, subject = [*body, _laid_out("", last.code)], ""
        body.append(_laid_out("assert ", last.code, f" {last.checks[0].claim}"))
    else:
        steps = [*body, _assignment(last)]
        body += _statements(last)

    # One example, with no oracle behind it, is neither a property nor golden.
    true_kinds = ("unit", "boundary") if last.raises else ("unit",)
    kind = next((kind for kind in required_kinds if kind.lower() in true_kinds), "")
    name, code = f"test_{_slug(mutant)}", _double_quoted("\n".join(body))
    head = f"@pytest.mark.{kind}\n" * bool(kind) + f"def {name}({', '.join(fixtures_in([code]))}):\n"
    function = head + indent(code, "    ")
    preamble = needed_by([function], script.preamble | {"pytest": "import pytest"})
    parts = [_imports(filter(is_import, preamble.values()))]
    parts += [statement for statement in preamble.values() if not is_import(statement)]
    test = "\n\n\n".join(filter(None, [*parts, function])) + "\n"
    shown = _double_quoted("\n".join(steps)), _double_quoted(subject)
    return Proposal(
        *shown, finding.original, finding.mutant, name, test, () if kind else tuple(required_kinds)
    )


def _without_numbers(script: Script) -> Script:
    """A whole suite may have needed `Timer_2`, where this test can say `Timer`."""
    codes = [*script.preamble.values(), *(line.code for line in script.lines)]
    taken, plain = {*script.preamble, *(name for code in codes for name in names_in(code))}, {}
    for name, statement in script.preamble.items():
        wanted = re.sub(r"_\d+$", "", name)
        if not is_import(statement) and free_name(wanted, taken) == wanted:
            plain[name] = wanted
            taken.add(wanted)

    def renamed(code: str) -> str:
        return substitute(code, plain) if code else code

    preamble = {
        plain.get(name, name): re.sub(
            rf"\b(def|class) {name}\b", rf"\1 {plain.get(name, name)}", renamed(code)
        )
        for name, code in script.preamble.items()
    }
    lines = [
        replace(
            line,
            code=renamed(line.code),
            raises=renamed(line.raises),
            checks=tuple(Check(check.subject, renamed(f"_ {check.claim}")[2:]) for check in line.checks),
        )
        for line in script.lines
    ]
    return Script(preamble, tuple(lines))


def _uses(lines: list[Line]) -> Counter[str]:
    codes = [code for line in lines for code in (line.code, *(check.subject for check in line.checks))]
    return Counter(name for code in codes for name in names_in(code))


def _inlined(lines: list[Line]) -> list[Line]:
    """An argument needs a name only if the test looks at it again, and a result only if it is used."""
    uses, literals, kept = _uses(lines), dict[str, str](), []
    for line in lines:
        used_once = uses[line.name] == 1 and any(line.name in names_in(other.code) for other in lines)
        # Tensors keep their names, and with them the order in which they are drawn.
        if used_once and number_of(line.name) >= FIRST_ARGUMENT and "torch" not in names_in(line.code):
            literals[line.name] = line.code
        else:
            name = line.name if uses[line.name] else ""
            kept.append(replace(line, name=name, code=substitute(line.code, literals)))
    return kept


def _readable(lines: list[Line], preamble: Iterable[str]) -> list[Line]:
    names: dict[str, str] = {}
    keywords = {  # an argument is best named after its parameter
        node.value.id: node.arg
        for line in lines
        for node in ast.walk(ast.parse(line.code))
        if isinstance(node, ast.keyword) and isinstance(node.value, ast.Name)
    }
    for line in filter(lambda line: line.name, lines):
        wanted = keywords.get(line.name) or hint_of(line.name)
        names[line.name] = free_name(wanted, {*preamble, *names.values(), "pytest"})
    return [
        replace(
            line,
            name=names.get(line.name, ""),
            code=substitute(line.code, names),
            checks=tuple(Check(substitute(check.subject, names), check.claim) for check in line.checks),
        )
        for line in lines
    ]


def _statements(line: Line) -> Iterator[str]:
    if line.raises:
        named = any(RAISED in names_in(check.subject) for check in line.checks)
        yield f"with pytest.raises({line.raises}){f' as {RAISED}' * named}:"
        yield indent(_assignment(line), "    ")
    else:
        yield _assignment(line)
    for check in line.checks:
        start, expected = f"assert {check.subject} == ", check.claim.removeprefix("== ")
        yield (
            f"assert {check.subject} {check.claim}" if expected == check.claim else _laid_out(start, expected)
        )


def _assignment(line: Line) -> str:
    return _laid_out(f"{line.name} = " if line.name else "", line.code)


def _laid_out(before: str, code: str, after: str = "") -> str:
    [statement] = ast.parse(code).body
    return before + _broken(statement, len(before)) + after


def _broken(node: ast.AST, taken: int) -> str:
    """Over several lines, if it is a call or a dictionary that does not fit after `taken` columns."""
    node = node.value if isinstance(node, ast.Expr) else node
    if taken + len(code := ast.unparse(node)) <= _WIDTH - 4:
        return code
    items: list[tuple[str, ast.expr]]
    match node:
        case ast.Call(ast.Name() | ast.Attribute() as function, args, keywords) if args or keywords:
            opening, closing = f"{ast.unparse(function)}(", ")"
            items = [("", value) for value in args]
            items += [(f"{word.arg}=" if word.arg else "**", word.value) for word in keywords]
        case ast.Dict(keys, values):
            opening, closing = "{}"
            items = [(f"{ast.unparse(k)}: " if k else "**", v) for k, v in zip(keys, values, strict=True)]
        case _:
            return code
    inside = ", ".join(label + ast.unparse(value) for label, value in items)
    if len(inside) > _WIDTH - 12:
        inside = "\n".join(f"{label}{_broken(value, 0)}," for label, value in items)
    return f"{opening}\n{indent(inside, '    ')}\n{closing}"


def _double_quoted(code: str) -> str:
    return _STRINGS.sub(lambda string: string[0] if string[1] is None else f'"{string[1]}"', code)


def _imports(statements: Iterable[str]) -> str:
    merged: dict[str, list[str]] = {}
    for statement in sorted(statements, key=lambda statement: (statement.startswith("from "), statement)):
        start, _, name = statement.partition(" import ")
        merged.setdefault(start, []).append(name)
    groups: tuple[list[str], list[str]] = [], []
    for start, names in merged.items():
        standard = start.split()[1].partition(".")[0] in sys.stdlib_module_names
        groups[not standard].append(f"{start} import {', '.join(names)}" if names[0] else start)
    return "\n\n".join("\n".join(group) for group in groups if group)


def _slug(mutant: Mutant) -> str:
    name = mutant.id.rpartition("/")[2] if mutant.named else "_".join(mutant.id.rsplit(":", 2)[1:])
    return "_".join(re.findall("[a-z0-9]+", name.lower())) or "mutant"
