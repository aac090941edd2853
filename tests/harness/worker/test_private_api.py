"""Private APIs are used only in `worker/compat`, where they are checked at start-up."""

import ast
import re
from pathlib import Path

import pytest

import caughtby

PACKAGE = Path(caughtby.__file__).parent
EXEMPT = "worker/compat/"
# Documented, despite the underscore.
PUBLIC = {"_exit", "_asdict", "_replace", "_fields", "_make"}
# `mutants` lies below `worker`, so it cannot use compat. Its tests compare it with mutmut itself.
ALLOWED = {
    "mutants/automatic/adapter.py": {"_keyword_mapping", "_parse_pragma_token"},
    "mutants/automatic/syntax.py": {"libcst._nodes.internal", "_codegen"},
    "project/borrowing.py": {"sys._getframe"},  # it runs before compat/ can be imported
}
BY_NAME = {"getattr", "setattr", "hasattr", "delattr", "getattr_static"}
BY_MODULE = {"import_module", "__import__"}


def is_private(name):
    return name.startswith("_") and not re.fullmatch(r"__\w+__|_", name) and name not in PUBLIC


def is_private_module(name):
    return any(map(is_private, name.split("."))) or f"{name}.".startswith("hypothesis.internal.")


def is_own(node):
    return ast.unparse(node) in ("self", "cls", "super()")


def own_names(tree):
    """The attributes that the file's classes define, which it may also read from other instances."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value, name, ast.Store()) if is_own(value):
                yield name
            case ast.ClassDef(body=body):
                for member in body:
                    match member:
                        case ast.FunctionDef(name) | ast.AnnAssign(ast.Name(name)):
                            yield name


def private_uses(text):
    tree = ast.parse(text)
    own = set(own_names(tree))
    for node in ast.walk(tree):
        match node:
            case ast.Import(aliases):
                yield from (alias.name for alias in aliases if is_private_module(alias.name))
            case ast.ImportFrom(str(module)) if is_private_module(module):
                yield module
            case ast.ImportFrom(str(module), aliases, 0) if module.partition(".")[0] != "caughtby":
                yield from filter(is_private_module, (f"{module}.{alias.name}" for alias in aliases))
            case ast.Attribute(ast.Name("hypothesis"), "internal"):
                yield "hypothesis.internal"
            case ast.Attribute(value, name) if is_private(name) and not is_own(value) and name not in own:
                yield name
            case ast.Subscript(ast.Attribute(_, "modules"), ast.Constant(str(name))):
                yield from filter(is_private_module, [name])
            case ast.Call(function, [ast.Constant(str(name)), *_]) if is_private_module(name):
                called = ast.unparse(function)
                if called.rpartition(".")[2] in BY_MODULE or called == "sys.modules.get":
                    yield name
            case ast.Call(function, [value, ast.Constant(str(name)), *_]) if is_private(name):
                if ast.unparse(function).rpartition(".")[2] in BY_NAME and not is_own(value):
                    yield name


def test_only_compat_uses_private_apis():
    paths = {file.relative_to(PACKAGE).as_posix(): file for file in PACKAGE.rglob("*.py")}
    found = {
        path: uses
        for path, file in paths.items()
        if not path.startswith(EXEMPT) and (uses := set(private_uses(file.read_text(encoding="utf-8"))))
    }
    assert found == ALLOWED


@pytest.mark.parametrize(
    ("code", "uses"),
    [
        ("import _pytest.runner", ["_pytest.runner"]),
        ("from importlib._bootstrap import x", ["importlib._bootstrap"]),
        ("from importlib import _bootstrap", ["importlib._bootstrap"]),
        ("from hypothesis.internal.entropy import x", ["hypothesis.internal.entropy"]),
        ("from hypothesis import internal", ["hypothesis.internal"]),
        ("hypothesis.internal.entropy", ["hypothesis.internal"]),
        ("sys._getframe()", ["_getframe"]),
        ("self.item._request = None", ["_request"]),
        ("getattr(test, '_hypothesis_internal_settings', None)", ["_hypothesis_internal_settings"]),
        ("importlib.import_module('_pytest')", ["_pytest"]),
        ("sys.modules['_pytest'], sys.modules.get('_io')", ["_pytest", "_io"]),
        ("from __future__ import annotations\nos._exit(x.__class__)", []),
        ("class A:\n def f(self, other):\n  self._a = other._a", []),
    ],
)
def test_each_way_to_reach_one_is_seen(code, uses):
    assert list(private_uses(code)) == uses
