"""Which module-level names a piece of code can read, erring on the side of too many."""

import ast
import importlib.util
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from caughtby.engine.protocol import Namespace

Name = tuple[str, str]  # a module's path and a name in it
ANY = "*"
_REFLECTIVE = {"globals", "eval", "exec"}
_FINDS_MODULES = {
    "modules",
    "import_module",
    "__import__",
    "getmodule",
    "__globals__",
    "reload",
    "importorskip",
}


@dataclass
class Uses:
    reads: set[Name] = field(default_factory=set)  # either part may be ANY
    deferred: set[Name] = field(default_factory=set)  # read by a lambda or a generator, which has no probe
    stores: set[Name] = field(default_factory=set)


def overlaps(reads: set[Name], names: Iterable[Name]) -> bool:
    return any(
        not reads.isdisjoint([(path, name), (ANY, name), (path, ANY), (ANY, ANY)]) for path, name in names
    )


class Resolver:
    def __init__(self, namespaces: Mapping[str, Namespace]) -> None:
        self._namespaces = namespaces
        self._paths = {space.name: path for path, space in namespaces.items()}

    def uses(self, path: str, nodes: Iterable[ast.AST]) -> Uses:
        uses = Uses()
        pending = [(node, False) for node in nodes]
        while pending:
            node, deferred = pending.pop()
            names = list(self._names(path, node))
            uses.reads.update(names)
            uses.deferred.update(names if deferred else ())
            if isinstance(node, ast.Global) or isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
                uses.stores.update(names)
            if not self._is_whole(path, node):
                deferred |= isinstance(node, ast.Lambda | ast.GeneratorExp)
                pending += ((child, deferred) for child in ast.iter_child_nodes(node))
        return uses

    def imported_from(self, path: str, node: ast.ImportFrom) -> str | None:
        """The project module that it names; ANY if that cannot be told; None for a library."""
        if path not in self._namespaces:
            return ANY
        try:
            name = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), self._namespaces[path].package
            )
        except ImportError:
            return ANY
        return self._paths.get(name)

    def _names(self, path: str, node: ast.AST) -> Iterator[Name]:
        match node:
            case ast.Name(name):
                yield path, ANY if name in _REFLECTIVE else name
                if name in _FINDS_MODULES:
                    yield ANY, ANY
            case ast.Call(ast.Name("vars" | "locals"), []):
                yield path, ANY
            case ast.Attribute(value, name):
                yield self._module(path, value) or ANY, ANY if name in _FINDS_MODULES | {"__dict__"} else name
            case ast.Constant(str(text)) if len(text) < 200:  # as in getattr or mock.patch
                is_annotation = "[" in text or "|" in text
                words = (
                    re.findall(r"\w+", text) if is_annotation else [text.rpartition(".")[2].replace(ANY, "")]
                )
                yield from ((ANY, word) for word in words)
            case ast.ImportFrom(names=aliases):
                if origin := self.imported_from(path, node):
                    yield from ((origin, alias.name) for alias in aliases)
            case ast.Global(names):
                yield from ((path, name) for name in names)
        if isinstance(node, ast.Name | ast.Attribute) and (module := self._module(path, node)):
            yield module, ANY  # the module itself is passed on

    def _is_whole(self, path: str, node: ast.AST) -> bool:
        """Its parts would seem to hand on a whole namespace, which it does not."""
        match node:
            case ast.Attribute(ast.Call(ast.Name("globals")), "update"):
                return True
        return isinstance(node, ast.Attribute) and bool(self._module(path, node.value))

    def _module(self, path: str, node: ast.expr) -> str | None:
        if isinstance(node, ast.Name) and path in self._namespaces:
            return self._namespaces[path].modules.get(node.id)
        if isinstance(node, ast.Attribute) and (outer := self._module(path, node.value)):
            return self._namespaces[outer].modules.get(node.attr)
        return None


def own_parts(statement: ast.stmt) -> list[ast.AST]:
    """What a statement evaluates itself, without the statements within it."""
    if not hasattr(statement, "body") and not isinstance(statement, ast.Match):
        return [statement]
    clauses = (ast.ExceptHandler, ast.match_case)
    children = list(ast.iter_child_nodes(statement))
    children += [
        part for child in children if isinstance(child, clauses) for part in ast.iter_child_nodes(child)
    ]
    return [child for child in children if not isinstance(child, (ast.stmt, *clauses))]
