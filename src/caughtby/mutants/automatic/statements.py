"""Our own operators on whole statements, conditions and returned values."""

from collections.abc import Iterator

import libcst as cst

from caughtby.mutants.automatic.syntax import NodeChange, Site, Tree, is_name, last_name

LAST_RESORT = "statement.fail"
_HOLDERS = (cst.Attribute, cst.Subscript)
_DECLARATIONS = (cst.Global, cst.Nonlocal, cst.TypeAlias)
_RUN_WITH_THEIR_FILE = (cst.SimpleStatementLine, cst.SimpleStatementSuite, cst.IndentedBlock, cst.ClassDef)


def statement_changes(tree: Tree) -> Iterator[NodeChange]:
    for site in tree.sites:
        match site.node:
            case cst.If(test=test) | cst.CompIf(test=test) if _can_be_forced(tree, test):
                yield _replace(tree, "condition", test, "True")
                yield _replace(tree, "condition", test, "False")
            case cst.While(test=test) if _can_be_forced(tree, test):
                yield _replace(tree, "condition", test, "False")  # True would only hang
            case cst.For(iter=items):
                yield _replace(tree, "condition", items, "()")
            case cst.Return(value=cst.BaseExpression() as value) if not _is_literal(value):
                yield _replace(tree, "return", value, "None")
            case statement if _has_an_effect_only(statement):
                yield _replace(tree, "statement.delete", statement, "pass")


def last_resorts(tree: Tree) -> Iterator[NodeChange]:
    """For statements that have no other mutant: a change that survives only if no test depends on them."""
    for site in tree.sites:
        if _is_code(site.node) and _may_not_run(site):
            yield _replace(tree, LAST_RESORT, site.node, "raise AssertionError")


def _replace(tree: Tree, operator: str, node: cst.CSTNode, text: str) -> NodeChange:
    site = tree.site(node)
    span = tree.outer_span(site) if isinstance(node, cst.BaseExpression) else tree.span(site)
    return tree.change(operator, site, span, text)


def _can_be_forced(tree: Tree, test: cst.BaseExpression) -> bool:
    """Not if it binds a name that the body needs, or only says how the file is being used."""
    text = tree.source(test)
    return ":=" not in text and "__main__" not in text and last_name(test) != "TYPE_CHECKING"


def _is_literal(node: cst.BaseExpression) -> bool:
    """mutmut's operators give these a better replacement than None."""
    return isinstance(node, cst.BaseNumber | cst.SimpleString) or is_name(node, "None", "True", "False")


def _has_an_effect_only(node: object) -> bool:
    """A statement that binds no name, so that the rest still runs without it."""
    match node:
        case cst.Expr(value=cst.Call() | cst.Await()) | cst.Raise():
            return True
        case cst.Assign(targets=targets):
            return all(isinstance(each.target, _HOLDERS) for each in targets)
        case cst.AugAssign(target=target) | cst.Del(target=target) | cst.AnnAssign(target=target):
            return isinstance(target, _HOLDERS) and _is_code(node)
    return False


def _is_code(node: object) -> bool:
    if isinstance(node, cst.AnnAssign):
        return node.value is not None
    return isinstance(node, cst.BaseSmallStatement) and not isinstance(node, _DECLARATIONS)


def _may_not_run(site: Site) -> bool:
    return not all(isinstance(outer.node, _RUN_WITH_THEIR_FILE) for outer in site.parent.lineage())
