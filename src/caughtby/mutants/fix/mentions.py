"""Where one version of a file defines each name, and where it uses it."""

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from caughtby.mutants.fix.code import Function, bound_name
from caughtby.mutants.fix.versions import Version, module_name

ANY_OBJECT = "."  # the owner of an attribute of something whose type is not known
MODULES = "modules"  # the owner of the modules' own names
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")

Role = Literal["defines", "sets", "uses"]  # to set a name is to assign to one that is already defined


class Name(NamedTuple):
    owner: str  # a scope, a class, a module as others import it, or one of the above
    text: str

    @property
    def is_public(self) -> bool:
        """Whether code in another file can get at it."""
        return self.owner in (ANY_OBJECT, MODULES) or self.owner.startswith(_imported_as(""))


class Mention(NamedTuple):
    name: Name
    role: Role
    line: int  # an index


class _Store(NamedTuple):
    line: int
    reach: int  # the name is sure to be defined from there up to this line
    is_in_constructor: bool = False  # so it runs before the methods above it too


@dataclass(eq=False)
class _Scope:
    owner: str
    parent: _Scope | None = None
    kind: Literal["module", "class", "function", "constructor"] = "function"
    of_class: str = ""  # the owner of what `self` has here
    local: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)  # global or nonlocal

    def home_of(self, text: str) -> _Scope:
        scope = self
        while scope.parent:
            is_visible = scope is self or scope.kind != "class"
            if is_visible and text in scope.local and text not in scope.declared:
                break
            scope = scope.parent
        return scope


class Mentions:
    """`path` is today's. `renamed` gives functions and classes the names that they have today."""

    def __init__(self, version: Version, path: str, renamed: Mapping[ast.AST, str] = {}) -> None:
        self._module = module_name(path)
        self._package, self._renamed = PurePosixPath(version.file.path).parent, renamed
        self._top = path  # the owner of its global names
        self._variables: list[tuple[_Scope, str, int, int | None]] = []
        self._stores: dict[Name, list[_Store]] = defaultdict(list)
        self._uses: list[tuple[Name, int]] = []
        self._has_star = False
        pending: list[tuple[ast.AST, _Scope, int]] = []
        if version.tree:
            pending.append((version.tree, _Scope(path, kind="module"), sys.maxsize))
        while pending:
            pending += self._visit(*pending.pop())
        for variable in self._variables:
            self._resolve(*variable)

    def __iter__(self) -> Iterator[Mention]:
        for name, stores in self._stores.items():
            defined_until = -1
            for line, reach, _ in sorted(stores, key=lambda store: (not store.is_in_constructor, store.line)):
                yield Mention(name, "sets" if line < defined_until else "defines", line)
                if line >= defined_until:
                    defined_until = reach
        yield from (Mention(name, "uses", line) for name, line in self._uses)

    def undefined(self) -> set[str]:
        """Global names that nothing in the file defines."""
        missing = {
            name.text for name, _ in self._uses if name.owner == self._top and name not in self._stores
        }
        return set() if self._has_star else {text for text in missing if not _is_built_in(text)}

    def _visit(self, node: ast.AST, scope: _Scope, reach: int) -> Iterator[tuple[ast.AST, _Scope, int]]:
        """Notes what the node mentions, and gives its children. `reach` is where its block ends."""
        self._note(node, scope, reach)
        inner = self._scope_of(node, scope)
        for label, value in ast.iter_fields(node):
            children = [child for child in _listed(value) if isinstance(child, ast.AST)]
            is_block = children and isinstance(children[-1], ast.stmt)
            end = getattr(children[-1], "end_lineno", reach) if is_block else reach
            if inner is not scope and label in ("body", "type_params", "args"):
                end = sys.maxsize
            is_outside = label in ("decorator_list", "defaults", "kw_defaults")
            home = (scope.parent if isinstance(node, ast.arguments) else scope) if is_outside else inner
            yield from ((child, home or scope, end) for child in children)

    def _scope_of(self, node: ast.AST, scope: _Scope) -> _Scope:
        if isinstance(node, (ast.Lambda, *_COMPREHENSIONS)):
            return _Scope(f"{scope.owner}:", scope, of_class=scope.of_class)
        if not isinstance(node, Function | ast.ClassDef):
            return scope
        owner = f"{scope.owner}:{self._renamed.get(node, node.name)}"
        if isinstance(node, ast.ClassDef):
            return _Scope(owner, scope, "class", owner)
        return _Scope(
            owner, scope, "constructor" if node.name in _CONSTRUCTORS else "function", scope.of_class
        )

    def _note(self, node: ast.AST, scope: _Scope, reach: int) -> None:
        line = getattr(node, "lineno", 1) - 1
        match node:
            case ast.Name(id=text, ctx=ast.Load() | ast.Del()):
                self._variables.append((scope, text, line, None))
            case (
                ast.Name(id=text)
                | ast.arg(arg=text)
                | ast.FunctionDef(name=text)
                | ast.AsyncFunctionDef(name=text)
                | ast.ClassDef(name=text)
                | ast.ExceptHandler(name=str(text))
                | ast.MatchAs(name=str(text))
                | ast.MatchStar(name=str(text))
                | ast.MatchMapping(rest=str(text))
                | ast.TypeVar(name=text)
                | ast.ParamSpec(name=text)
                | ast.TypeVarTuple(name=text)
            ):
                self._bind(scope, text, line, reach)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                scope.declared.update(names)
                self._variables += [(scope, text, line, None) for text in names]
            case ast.Attribute():
                self._note_attribute(node, scope)
            case ast.Import() | ast.ImportFrom():
                self._note_import(node, scope, reach)

    def _bind(self, scope: _Scope, text: str, line: int, reach: int) -> None:
        scope.local.add(text)
        self._variables.append((scope, text, line, reach))

    def _note_attribute(self, node: ast.Attribute, scope: _Scope) -> None:
        line = (node.end_lineno or node.lineno) - 1
        holder = getattr(node.value, "id", "") or getattr(node.value, "attr", "")
        is_own = scope.of_class and holder in ("self", "cls")
        for owner in (ANY_OBJECT, scope.of_class if is_own else _imported_as(holder)):
            if is_own and isinstance(node.ctx, ast.Store):
                is_first = scope.kind == "constructor"
                store = _Store(line, sys.maxsize if is_first else line + 1, is_first)
                self._stores[Name(owner, node.attr)].append(store)
            else:
                self._uses.append((Name(owner, node.attr), line))

    def _note_import(self, node: ast.Import | ast.ImportFrom, scope: _Scope, reach: int) -> None:
        parts = []
        if isinstance(node, ast.ImportFrom):
            package = self._package.parts[: len(self._package.parts) + 1 - node.level]
            parts = node.module.split(".") if node.module else [*package[-1:]]
            self._uses += [(Name(MODULES, part), node.lineno - 1) for part in parts]
        for alias in node.names:
            line = alias.lineno - 1
            self._has_star |= alias.name == "*"
            self._bind(scope, bound_name(alias), line, reach)
            self._uses += [(Name(MODULES, part), line) for part in alias.name.split(".")]
            self._uses += [(Name(_imported_as(part), alias.name), line) for part in parts[-1:]]

    def _resolve(self, scope: _Scope, text: str, line: int, reach: int | None) -> None:
        """A use has no reach."""
        home = scope.home_of(text)
        if reach is None:
            self._uses.append((Name(home.owner, text), line))
            return
        owners = {"module": [_imported_as(self._module)], "class": [ANY_OBJECT]}.get(home.kind, [])
        for owner in (home.owner, *owners):
            self._stores[Name(owner, text)].append(_Store(line, reach if home is scope else line + 1))


def _imported_as(module: str) -> str:
    return f"module {module}"


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _is_built_in(text: str) -> bool:
    return hasattr(builtins, text) or text.startswith("__")
