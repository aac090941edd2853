"""The places that stock mutmut mutates, and those it skips."""

import libcst as cst

from caughtby.mutants.automatic.syntax import Site, Tree, is_name, last_name

_TYPING = ("typing", "typing_extensions")
_ENUMS = {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"}
_DECIDING = {
    *(cst.Annotation, cst.Decorator, cst.Call, cst.Param),
    *(cst.FunctionDef, cst.ClassDef, cst.ImportAlias, cst.ImportStar),
}


def trampolined_function(site: Site) -> Site | None:
    """The top-level function, or method of a top-level class, that holds the site."""
    outermost = list(site.lineage())[:-4:-1]
    kinds = [type(outer.node) for outer in outermost]
    if kinds[0] is cst.FunctionDef:
        return outermost[0]
    return outermost[2] if kinds == [cst.ClassDef, cst.IndentedBlock, cst.FunctionDef] else None


def in_pattern(site: Site) -> bool:
    return any(isinstance(outer.node, cst.MatchPattern) for outer in site.lineage())


def is_plain_query(node: object) -> bool:
    return isinstance(node, cst.Call) and is_name(node.func, "len", "isinstance")


def skipped_by_mutmut(tree: Tree) -> bytearray:
    protocols: set[str] = set()  # the spellings of typing.Protocol that the imports so far allow

    def is_skipped(site: Site) -> bool:
        node = site.node
        if type(node) not in _DECIDING:
            return False
        match node:
            case cst.Call():
                return is_plain_query(node)
            case cst.Param(default=default):
                return not isinstance(default, cst.Name | cst.BaseNumber | cst.BaseString | None)
            case cst.FunctionDef():
                return _is_skipped_function(node, site.parent.parent.node)
            case cst.ClassDef(bases=bases):
                return any(_spelling(base.value) in protocols for base in bases)
            case cst.ImportAlias() | cst.ImportStar():
                if type(site.parent.node) in (cst.Import, cst.ImportFrom):  # mutmut overlooks lazy ones
                    protocols.update(typing_spellings(site, "Protocol"))
                return False
        return True

    return tree.covered(is_skipped)


def _is_skipped_function(function: cst.FunctionDef, owner: cst.CSTNode) -> bool:
    name, decorators = function.name.value, function.decorators
    if name in ("__getattribute__", "__setattr__", "__new__"):
        return True
    if name in ("__init__", "_generate_next_value_") and isinstance(owner, cst.ClassDef):
        bases = [base.value for base in owner.bases if isinstance(base.value, cst.Name | cst.Attribute)]
        if not _ENUMS.isdisjoint(map(last_name, bases)):
            return True
    return len(decorators) > 1 or not all(
        is_name(each.decorator, "staticmethod", "classmethod") for each in decorators
    )


def _spelling(base: cst.BaseExpression) -> str:
    base = base.value if isinstance(base, cst.Subscript) else base
    if isinstance(base, cst.Attribute) and isinstance(base.value, cst.Name):
        return f"{base.value.value}.{base.attr.value}"
    return base.value if isinstance(base, cst.Name) else ""


def typing_spellings(site: Site, member: str) -> list[str]:
    """The names that an imported name, if the site is one, gives to `typing.<member>`."""
    imported, statement = site.node, site.parent.node
    if type(statement) not in (cst.Import, cst.ImportFrom, cst.LazyImport, cst.LazyImportFrom):
        return []
    from_typing = (
        isinstance(statement, cst.ImportFrom | cst.LazyImportFrom)
        and not statement.relative
        and is_name(statement.module, *_TYPING)
    )
    if not isinstance(imported, cst.ImportAlias):
        return [member] if from_typing and isinstance(imported, cst.ImportStar) else []
    name = last_name(imported.asname.name if imported.asname else imported.name)
    if isinstance(statement, cst.Import | cst.LazyImport) and is_name(imported.name, *_TYPING):
        return [f"{name}.{member}"]
    return [name] if from_typing and is_name(imported.name, member) else []
