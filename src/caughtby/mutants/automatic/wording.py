"""Mutants that change only the wording of a raise, log, warning or assert message."""

import re

import libcst as cst

from caughtby.mutants.automatic.syntax import NodeChange, Site, Tree, is_name, last_name

_LOG_METHODS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "fatal", "log"}
_LOGGER = re.compile(r"(^|_)log$|logg(er|ing)$", re.IGNORECASE)
# What a value may pass through on its way into a message, with no other effect.
_CARRIERS = {
    *(cst.ConcatenatedString, cst.FormattedString, cst.FormattedStringExpression),
    *(cst.TemplatedString, cst.TemplatedStringExpression),
    *(cst.BinaryOperation, cst.UnaryOperation, cst.IfExp, cst.Tuple, cst.Element),
}


def changes_only_wording(tree: Tree, change: NodeChange) -> bool:
    if change.operator == "statement.delete":
        value = getattr(change.site.node, "value", None)
        return type(change.site.node) is cst.Expr and isinstance(value, cst.Call) and _is_log(value)
    site = _changed_value(tree, change)
    while site is not None:
        holder = site.parent
        match holder.node:
            case cst.Arg():
                call = holder.parent
                if not (_is_text(call.node) and last_name(call.node) == "format"):
                    return _is_message(holder, call)
                site = call
            case cst.Attribute() if _is_text(holder.parent.node):
                site = holder.parent
            case cst.Assert(msg=message):
                return site.node is message
            case cst.Assign():
                return _is_text(site.node) and _is_raised_next(tree, holder)
            case _:
                site = holder if type(holder.node) in _CARRIERS else None
    return False


def _changed_value(tree: Tree, change: NodeChange) -> Site | None:
    """The expression that gets another value, unless the change is one that breaks the formatting."""
    node = change.site.node
    if change.operator == "assignment":
        return tree.site(node.value)
    if change.operator == "argument.removal":
        # A log call still runs with one of its values gone; `format` does not.
        if change.text or (_is_log(node) and last_name(node) != "log" and not node.args[1].keyword):
            return tree.site(tree.item_at(node.args, change.start).node.value)
        return None
    if isinstance(node, cst.BinaryOperation) and _is_text(node):
        return None
    return change.site if isinstance(node, cst.BaseExpression) else None


def _is_text(node: object) -> bool:
    match node:
        case cst.BinaryOperation(operator=cst.Modulo(), left=left):
            return _is_text(left)
        case (
            cst.BinaryOperation(operator=cst.Add(), left=one, right=other) | cst.IfExp(body=one, orelse=other)
        ):
            return _is_text(other) or _is_text(one)
        case cst.Call(func=cst.Attribute(value=template, attr=method)):
            return method.value in ("format", "join") and _is_text(template)
    return isinstance(node, cst.BaseString)


def _is_log(call: cst.Call) -> bool:
    method = call.func
    if not isinstance(method, cst.Attribute) or method.attr.value not in _LOG_METHODS:
        return False
    return _LOGGER.search(last_name(method.value)) is not None


def _is_message(argument: Site, call: Site) -> bool:
    if not isinstance(call.node, cst.Call):
        return False
    arg, first, name = argument.node, call.node.args[0], last_name(call.node)
    if _is_log(call.node):
        is_level = name == "log" and arg is first
        return is_name(arg.keyword, "msg") or not (arg.keyword or is_level)
    is_raised = isinstance(call.parent.node, cst.Raise)
    if not (is_raised or name == "warn") or not _is_text(arg.value):
        return False
    if arg.keyword:
        return is_name(arg.keyword, "msg", "message")
    # Beside other arguments, a single word is more likely a code than a message.
    is_word = isinstance(arg.value, cst.SimpleString) and " " not in arg.value.value
    return not is_word or (arg is first and (len(call.node.args) == 1 or not is_raised))


def _is_raised_next(tree: Tree, assignment: Site) -> bool:
    """`message = "..."`, and on the next line `raise Error(message)`."""
    line, target = assignment.parent, assignment.node.targets[0].target
    if line.after == line.parent.after or not isinstance(target, cst.Name):
        return False
    match tree.sites[line.after].node:
        case cst.SimpleStatementLine(body=[cst.Raise(exc=cst.Call(args=[first, *_]))]):
            return is_name(first.value, target.value)
    return False
