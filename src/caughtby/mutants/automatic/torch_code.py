"""Our own operators for the slips of torch code that change no number in a plain forward pass."""

from collections.abc import Iterator

import libcst as cst

from caughtby.mutants.automatic.rewriting import (
    Replacements,
    after_first_argument,
    as_operand,
    keyword_of,
    only_receiver,
    span_of,
    with_keyword,
    without_argument,
)
from caughtby.mutants.automatic.syntax import NodeChange, Site, Tree, is_name, last_name
from caughtby.mutants.automatic.tensors import (
    GRADIENTS_OFF,
    LIKE,
    NEW,
    Kind,
    Tensors,
    imports_torch,
    is_torch_function,
    root_name,
)

_ARITHMETIC = {cst.Add: "add_", cst.Subtract: "sub_", cst.Multiply: "mul_", cst.Divide: "div_"}
# Each has a twin that ends in an underscore. Only tensors have methods with the names of the first set.
_ONLY_OF_TENSORS = {
    *("addcdiv", "addcmul", "clamp", "clamp_max", "clamp_min", "index_add", "index_copy", "index_fill"),
    *("masked_fill", "masked_scatter", "relu", "rsqrt", "scatter_add", "sigmoid", "unsqueeze"),
}
_WITH_A_TWIN = {
    *_ONLY_OF_TENSORS,
    *("abs", "add", "ceil", "clip", "cos", "cumsum", "div", "exp", "floor", "lerp", "log", "mul", "neg"),
    *("nan_to_num", "pow", "round", "scatter", "sin", "sqrt", "square", "squeeze", "sub", "tanh"),
    *("transpose", "tril", "triu"),
}
_PLACE_OF_INPLACE = {  # among the arguments
    "ReLU": 0,
    "SiLU": 0,
    "Dropout": 1,
    "ELU": 1,
    "LeakyReLU": 1,
    "silu": 1,
    "elu": 2,
    "leaky_relu": 2,
    "dropout": 3,
}
_CASTS = ("bfloat16", "bool", "double", "float", "half", "int", "long")
# Their result can share its memory with the tensor that they are called on.
_ALIASES = {
    *_CASTS,
    *("contiguous", "detach", "flatten", "permute", "reshape", "squeeze", "to", "transpose", "type_as"),
    *("unsqueeze", "view"),
}


def torch_changes(tree: Tree) -> Iterator[NodeChange]:
    if not imports_torch(tree):
        return
    tensors = Tensors(tree)
    for site in tree.sites:
        offers: dict[str, Replacements] = {}
        if isinstance(node := site.node, cst.BaseExpression):
            offers = {"in_place": in_place(tree, tensors, node), "detach": detach(tree, tensors, node)}
        if isinstance(node, cst.Call):
            offers |= {"device": device(tree, node), "dtype": dtype(tree, node), "clone": clone(tree, node)}
        if isinstance(node, cst.BaseExpression | cst.Expr):
            offers["mode"] = mode(tree, node)
        for name, replacements in offers.items():
            for span, text in replacements:
                yield tree.change(f"torch.{name}", site, span, text)


def in_place(tree: Tree, tensors: Tensors, node: cst.BaseExpression) -> Replacements:
    match node:
        case cst.BinaryOperation(left, operator, right) if type(operator) in _ARITHMETIC:
            if tensors.kind(left) and _may_be_shared(left):
                method = _ARITHMETIC[type(operator)]
                yield span_of(tree, node), f"{tree.source(left)}.{method}({tree.source(right)})"
        case cst.Call(cst.Attribute(owner, cst.Name(name)), args) if name in _PLACE_OF_INPLACE:
            positional = sum(not each.keyword for each in args)
            if last_name(owner) in ("nn", "F", "functional") and positional <= _PLACE_OF_INPLACE[name]:
                yield from with_keyword(tree, node, "inplace", "True")
        case cst.Call(cst.Attribute(owner, cst.Name(name) as method), args) if name in _WITH_A_TWIN:
            if not is_torch_function(node):
                if _may_be_shared(owner) and (tensors.kind(owner) or name in _ONLY_OF_TENSORS):
                    yield span_of(tree, method), f"{name}_"
            elif _can_be_a_method(node) and _may_be_shared(first := args[0].value):
                rest = after_first_argument(tree, node)
                yield (span_of(tree, node)[0], rest), f"{as_operand(tree, first)}.{name}_("


def _can_be_a_method(call: cst.Call) -> bool:
    """Whether `torch.f(x, ...)` can be written `x.f_(...)`. The second argument of `F.relu` is `inplace`."""
    if not call.args or call.args[0].keyword or call.args[0].star or keyword_of(call, "out"):
        return False
    return last_name(call) != "relu" or len(call.args) == 1


def _may_be_shared(node: cst.BaseExpression) -> bool:
    """Nothing else can see a fresh result, so to overwrite one is rarely a mistake."""
    while isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute) and last_name(node) in _ALIASES:
        node = node.func.value
    return isinstance(node, cst.Name | cst.Attribute | cst.Subscript)


def detach(tree: Tree, tensors: Tensors, node: cst.BaseExpression) -> Replacements:
    site = tree.site(node)
    match site.parent.node:
        case cst.Return(value=value) | cst.Assign(value=value) | cst.AnnAssign(value=value) if value is node:
            kind = tensors.kind(node) or (Kind.WITH_GRADIENT if tensors.is_declared(node) else Kind.UNKNOWN)
            # A bare name has this mutant where it gets its value.
            applies = kind is Kind.WITH_GRADIENT and not isinstance(node, cst.Name)
        case cst.BinaryOperation(left=left, right=right):
            applies = min(tensors.kind(left), tensors.kind(right)) is Kind.WITH_GRADIENT
        case cst.Element():
            applies = _is_joined(site.parent.parent) and not isinstance(node, cst.StarredElement)
            applies = applies and tensors.kind(node) is not Kind.TENSOR
        case _:
            applies = False
    if applies and not _has_gradients_off(site):
        yield tree.outer_span(site), f"{as_operand(tree, node)}.detach()"


def _is_joined(items: Site) -> bool:
    """As in `torch.cat([past, new])`."""
    call = items.parent.parent.node
    if not (type(items.parent.node) is cst.Arg and type(call) is cst.Call and is_torch_function(call)):
        return False
    return last_name(call) in ("cat", "concat", "stack", "hstack", "vstack")


def _has_gradients_off(site: Site) -> bool:
    for outer in site.lineage():
        match outer.node:
            case cst.With(items=items) if any(last_name(each.item) in GRADIENTS_OFF for each in items):
                return True
            case cst.FunctionDef(name=name, decorators=decorators):
                is_off = any(last_name(each.decorator) in GRADIENTS_OFF for each in decorators)
                return is_off or is_name(name, "__init__")
    return False


def device(tree: Tree, node: cst.Call) -> Replacements:
    yield from _without_keyword(tree, node, "device")
    if _is_method(node, "cpu", "cuda") or (_is_method(node, "to") and _names_a_device(tree, node)):
        yield _without_call(tree, node)
    elif (is_torch_function(node) and last_name(node) in LIKE) or _is_method(node, *NEW):
        yield from with_keyword(tree, node, "device", '"cpu"')  # as `torch.ones(x.shape)` would have it


def _names_a_device(tree: Tree, call: cst.Call) -> bool:
    first = tree.source(call.args[0].value).lower() if call.args and not call.args[0].keyword else ""
    return any(word in first for word in ("device", "cuda", "cpu", "mps", "meta", "rank"))


def dtype(tree: Tree, node: cst.Call) -> Replacements:
    yield from _without_keyword(tree, node, "dtype")
    is_plain = len(node.args) == 1 and not node.args[0].keyword
    if (_is_method(node, *_CASTS) and not node.args) or (
        _is_method(node, "to", "type", "type_as") and is_plain and not _names_a_device(tree, node)
    ):
        yield _without_call(tree, node)


def clone(tree: Tree, node: cst.Call) -> Replacements:
    match node:
        case cst.Call() if _is_method(node, "clone") and all(each.keyword for each in node.args):
            yield _without_call(tree, node)
        case cst.Call(args=[cst.Arg(value, None, star="")]) if is_torch_function(node):
            if last_name(node) == "clone":
                yield span_of(tree, node), as_operand(tree, value)


def mode(tree: Tree, node: cst.BaseExpression | cst.Expr) -> Replacements:
    holder = tree.site(node).parent.node
    match node:
        case cst.Attribute(value, cst.Name("training")) if _is_a_flag(node, holder):
            if is_name(value, "self") or last_name(value) in ("model", "module"):
                yield span_of(tree, node), "True"
                yield span_of(tree, node), "False"
        case cst.Expr(value) if _sets_the_mode(value):
            yield span_of(tree, node), "pass"
        case cst.Call() if _sets_the_mode(node) and not isinstance(holder, cst.Expr):
            yield _without_call(tree, node)
        case cst.Call() if keyword_of(node, "training"):
            yield from _without_keyword(tree, node, "training")
        case cst.Call() | cst.Attribute() | cst.Name() if isinstance(holder, cst.WithItem | cst.Decorator):
            if last_name(node) in GRADIENTS_OFF:
                has_module = root_name(node.func if isinstance(node, cst.Call) else node) == "torch"
                yield span_of(tree, node), f"{'torch' if has_module else '__import__("torch")'}.enable_grad()"


def _sets_the_mode(node: cst.BaseExpression) -> bool:
    match node:
        case cst.Call(cst.Attribute(owner, cst.Name("eval" | "train" as name)), args):
            return len(args) <= (name == "train") and "trainer" not in last_name(owner).lower()
    return False


def _is_a_flag(node: cst.Attribute, holder: cst.CSTNode) -> bool:
    """Not a target, a method, or a group of settings such as `self.training.epochs`."""
    is_used = isinstance(holder, cst.Attribute | cst.Subscript | cst.Call)
    return not is_used and getattr(holder, "target", None) is not node


def _is_method(call: cst.Call, *names: str) -> bool:
    match call.func:
        case cst.Attribute(owner, cst.Name(name)) if name in names:
            return not is_name(owner, "torch", "np", "numpy")
    return False


def _without_call(tree: Tree, call: cst.Call) -> tuple[tuple[int, int], str]:
    return only_receiver(tree, call, cst.ensure_type(call.func, cst.Attribute).value)


def _without_keyword(tree: Tree, call: cst.Call, name: str) -> Replacements:
    argument = keyword_of(call, name)
    if argument and not is_name(argument.value, "None") and root_name(call.func) not in ("np", "numpy"):
        yield without_argument(tree, call, argument)
