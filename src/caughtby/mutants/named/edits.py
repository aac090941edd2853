"""From a changed text to an `Edit`, and whether the edits make a mutant at all."""

import ast
import warnings
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from caughtby.model.mutant import Edit, SourceFile
from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.diff import split_lines

NOT_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)


def edit_between(file: SourceFile, mutated: str) -> Edit:
    """The edit that gives `mutated`, trimmed to the lines that differ."""
    old, new = split_lines(file.text), split_lines(mutated)
    above = _shared(old, new)
    below = _shared(old[above:][::-1], new[above:][::-1])
    start, kept = sum(map(len, old[:above])), sum(map(len, old[len(old) - below :]))
    return Edit(file, start, len(file.text) - kept, mutated[start : len(mutated) - kept])


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new, strict=False)))


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


@lru_cache(maxsize=8)
def _meaning(text: str) -> str:
    try:
        return ast.dump(parse(text))
    except NOT_PYTHON:
        return text


def changes_code(edit: Edit) -> bool:
    if not edit.file.path.endswith(".py"):
        return edit.mutated != edit.file.text
    return _meaning(edit.file.text) != _meaning(edit.mutated)


def require_mutant(edits: Sequence[Edit]) -> None:
    for edit in edits:
        path = edit.file.path
        try:
            data = edit.file.encode(edit.mutated)
            if path.endswith(".py"):
                with warnings.catch_warnings(action="ignore"):
                    compile(data, path, "exec", dont_inherit=True)
        except NOT_PYTHON as error:
            why = f"line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) else error
            raise BrokenPatch(f"With it, {path} does not compile ({why}). Correct the edit.") from None
    if not any(map(changes_code, edits)):
        raise BrokenPatch("It changes nothing, or only comments and layout. Make it change the code.")
