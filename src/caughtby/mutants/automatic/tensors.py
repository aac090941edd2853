"""Guesses from a file's syntax which of its expressions are tensors, and which may carry a gradient."""

from collections.abc import Iterator
from enum import IntEnum

import libcst as cst

from caughtby.mutants.automatic.syntax import Site, Tree, is_name, last_name

GRADIENTS_OFF = ("no_grad", "inference_mode")
LIKE = {f"{name}_like" for name in ("empty", "full", "ones", "rand", "randint", "randn", "zeros")}
NEW = {f"new_{name}" for name in ("empty", "full", "ones", "tensor", "zeros")}

_WITHOUT_GRADIENT = {
    *LIKE,
    *NEW,
    *("arange", "as_tensor", "empty", "eye", "from_numpy", "full", "linspace", "ones", "rand", "randint"),
    *("randn", "randperm", "tensor", "zeros", "all", "any", "argmax", "argmin", "argsort", "bool", "data"),
    *("detach", "grad", "int", "isfinite", "isin", "isinf", "isnan", "long", "multinomial", "nonzero"),
}
_NOT_TENSORS = {
    *("allclose", "backward", "chunk", "device", "dim", "equal", "finfo", "get", "iinfo", "item", "items"),
    *("keys", "load", "manual_seed", "numel", "numpy", "size", "sort", "split", "stride", "tolist", "topk"),
    *("compile", "seed", "unbind", "values"),
}
_VIEWS = ("T", "mT")
_PARAMETERS = ("weight", "bias")


class Kind(IntEnum):
    """An operation gives the highest kind among its operands."""

    UNKNOWN = 0
    TENSOR = 1
    WITH_GRADIENT = 2


def imports_torch(tree: Tree) -> bool:
    return "torch" in tree.text and any(
        root_name(module) == "torch" for site in tree.sites for module in _imported(site.node)
    )


def _imported(node: object) -> Iterator[object]:
    if isinstance(node, cst.Import | cst.LazyImport):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, cst.ImportFrom | cst.LazyImportFrom) and not node.relative:
        yield node.module


def root_name(node: object) -> str:
    """`a` for `a` and `a.b.c`; empty for any other expression."""
    while isinstance(node, cst.Attribute):
        node = node.value
    return node.value if isinstance(node, cst.Name) else ""


def is_torch_function(call: cst.Call) -> bool:
    """As in `torch.relu(x)`, `F.relu(x)` and `nn.functional.relu(x)`."""
    owner = call.func.value if isinstance(call.func, cst.Attribute) else None
    return bool(root_name(owner)) and last_name(owner) in ("torch", "F", "functional")


def _names_a_tensor(annotation: cst.Annotation | None) -> bool:
    match annotation and annotation.annotation:
        case cst.BinaryOperation(left=node, right=cst.Name("None")) | (cst.Name() | cst.Attribute() as node):
            return last_name(node).endswith("Tensor")
    return False


def _function(site: Site) -> Site | None:
    return next((outer for outer in site.lineage() if type(outer.node) is cst.FunctionDef), None)


class Tensors:
    """A name has the highest kind that its function gives it anywhere."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._names: dict[tuple[Site | None, str], Kind] = {}
        self._kinds: dict[Site, Kind] = {}
        functions = (site.node for site in tree.sites if type(site.node) is cst.FunctionDef)
        self._give_no_tensor = {
            each.name.value for each in functions if each.returns and not _names_a_tensor(each.returns)
        }
        for site in tree.sites:
            for name, kind in self._bound(site):
                key = _function(site), name
                self._names[key] = max(kind, self._names.get(key, Kind.UNKNOWN))
        self._kinds.clear()  # some were found before a later statement told more

    def _bound(self, site: Site) -> Iterator[tuple[str, Kind]]:
        match site.node:
            case cst.Param(name=cst.Name(name), annotation=annotation) if _names_a_tensor(annotation):
                yield name, Kind.TENSOR if _holds_integers(name) else Kind.WITH_GRADIENT
            case cst.FunctionDef(name=cst.Name("forward"), params=cst.Parameters(params=[_, *inputs])):
                for each in inputs:
                    if not (each.annotation or each.default):
                        name = each.name.value
                        yield name, Kind.TENSOR if _holds_integers(name) else Kind.WITH_GRADIENT
            case cst.AnnAssign(target=cst.Name(name), annotation=annotation, value=value):
                declared = Kind.WITH_GRADIENT if _names_a_tensor(annotation) else Kind.UNKNOWN
                yield name, self.kind(value) or declared
            case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(name))], value=value):
                yield name, self.kind(value)

    def kind(self, node: cst.CSTNode | None) -> Kind:
        if node is None:
            return Kind.UNKNOWN
        site = self._tree.site(node)
        if site not in self._kinds:
            self._kinds[site] = self._guess(site)
        return self._kinds[site]

    def _guess(self, site: Site) -> Kind:
        match site.node:
            case cst.Name(name):
                return self._names.get((_function(site), name), Kind.UNKNOWN)
            case cst.Attribute(value, cst.Name(name)):
                if name in _PARAMETERS and root_name(value) == "self":
                    return Kind.WITH_GRADIENT
                if name in _WITHOUT_GRADIENT:
                    return min(self.kind(value), Kind.TENSOR)
                return self.kind(value) if name in _VIEWS else Kind.UNKNOWN
            case cst.Subscript(value) | cst.UnaryOperation(cst.Minus() | cst.BitInvert(), value):
                return self.kind(value)
            case cst.BinaryOperation(left=left, right=right):
                return max(self.kind(left), self.kind(right))
            case cst.Call() as call:
                return self._result(call)
        return Kind.UNKNOWN

    def _result(self, call: cst.Call) -> Kind:
        name = last_name(call.func)
        if is_name(call.func, "self"):
            return Kind.WITH_GRADIENT
        if not isinstance(call.func, cst.Attribute) or name in _NOT_TENSORS or name[0].isupper():
            return Kind.UNKNOWN
        if name.startswith(("is_", "get_", "set_", "_foreach_")) or name in GRADIENTS_OFF:
            return Kind.UNKNOWN
        inputs = max((self._within(argument.value) for argument in call.args), default=Kind.UNKNOWN)
        # A torch function of unknown arguments may well be given some with a gradient.
        receiver = (inputs or Kind.WITH_GRADIENT) if is_torch_function(call) else self.kind(call.func.value)
        if receiver:
            return Kind.TENSOR if name in _WITHOUT_GRADIENT else max(receiver, inputs)
        is_a_layer = is_name(call.func.value, "self") and name not in self._give_no_tensor
        return Kind.WITH_GRADIENT if inputs and is_a_layer else Kind.UNKNOWN

    def _within(self, node: cst.BaseExpression) -> Kind:
        items = [each.value for each in node.elements] if isinstance(node, cst.List | cst.Tuple) else [node]
        return max(map(self.kind, items), default=Kind.UNKNOWN)

    def is_declared(self, value: cst.BaseExpression) -> bool:
        """Whether an annotation says that this value of a `return` or an assignment is a tensor."""
        holder = self._tree.site(value).parent
        if isinstance(holder.node, cst.Return):
            return (function := _function(holder)) is not None and _names_a_tensor(function.node.returns)
        return isinstance(holder.node, cst.AnnAssign) and _names_a_tensor(holder.node.annotation)


def _holds_integers(name: str) -> bool:
    return name.endswith(
        ("ids", "idx", "index", "indices", "labels", "lengths", "mask", "positions", "tokens")
    )
