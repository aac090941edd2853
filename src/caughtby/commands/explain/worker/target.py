"""Where a mutant lies, and so which of the recorded calls to start from."""

import ast
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from caughtby.commands.explain.records import FileVersions, Seed
from caughtby.commands.explain.worker.syntax import NOT_LITERAL, value_of

Places = set[tuple[str, int]]
_MOST_SEEDS = 300
_PRIVATE = re.compile(r"(^|\.)_[A-Za-z]\w*[(.]")


class Target:
    def __init__(self, changes: Sequence[FileVersions]) -> None:
        self._changed: Places = set()  # the lines of the changed statements
        self._around: Places = set()  # and of the functions that hold them
        self._paths = {change.path for change in changes}
        self._on_import = False  # some of it lies outside any function
        # The public top-level definitions that hold it, by path and name. An empty name is the whole file.
        self.owners: set[tuple[str, str]] = set()
        self.constants: list[object] = []
        self.names: set[str] = set()  # of the variables and attributes near it
        for change in changes:
            with suppress(SyntaxError, ValueError):  # a patch may change a file that is not Python
                self._add(change)

    def is_reached_by(self, ran: Iterable[tuple[str, int]]) -> bool:
        return self._on_import or not self._changed.isdisjoint(ran)

    def choose(self, seeds: Sequence[Seed]) -> list[Seed]:
        """The nearest: those that run the change, or else its function, its file, or anything."""

        def distance(seed: Seed) -> int:
            ran = {(path, line) for path in self._paths for line in seed.lines.get(path, ())}
            if ran and (self._on_import or ran & self._changed):
                return seed.invented * (not ran & self._changed)
            return 1 if ran & self._around else 2 if ran else 3

        distances = [distance(seed) for seed in seeds]
        nearest = min(distances, default=0)
        chosen = [seed for seed, far in zip(seeds, distances, strict=True) if far == nearest]
        public = [seed for seed in chosen if not any(_PRIVATE.search(step.code) for step in seed.steps)]
        chosen = public or chosen
        chosen.sort(key=lambda seed: sum(len(step.code) for step in seed.steps))
        return chosen[:: 1 + len(chosen) // _MOST_SEEDS]

    def _add(self, change: FileVersions) -> None:
        tree = ast.parse(change.original)
        old, new = change.original.split("\n"), change.mutated.split("\n")
        nearby: list[ast.AST] = []
        for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if tag == "equal":
                continue
            for line in range(start + 1, end + 1) if end > start else (start, start + 1):
                holders = [
                    node for node in ast.walk(tree) if isinstance(node, ast.stmt) and line in _span(node)
                ]
                functions = [n for n in holders if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
                self._on_import |= bool(holders) and not functions
                owners = [getattr(holder, "name", "") for holder in holders[:1]]
                self.owners |= {(change.path, "" if name.startswith("_") else name) for name in owners}
                nearby += functions[:1] or holders[-1:]
                self._around |= {(change.path, n) for function in functions[:1] for n in _span(function)}
                self._changed |= {(change.path, n) for holder in holders[-1:] for n in _span(holder)}
            nearby += _within(ast.parse(change.mutated), range(new_start + 1, new_end + 1))
        nodes = [node for near in nearby for node in ast.walk(near)]
        self.names |= {node.id for node in nodes if isinstance(node, ast.Name)}
        self.names |= {node.attr.lstrip("_") for node in nodes if isinstance(node, ast.Attribute)}
        nodes += [node.value for node in tree.body if isinstance(node, ast.Assign)]  # the module's constants
        constants = (value for value in map(value_of, nodes) if value is not NOT_LITERAL)
        short = (value for value in constants if not isinstance(value, str | bytes) or len(value) < 20)
        self.constants += [value for _, value in dict.fromkeys((type(value), value) for value in short)]


def _span(node: ast.stmt) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def _within(tree: ast.AST, lines: range) -> list[ast.AST]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node.lineno in lines]
