"""Puts a scenario's torch modules and tensors in another mode, dtype or device."""

import ast
import re
from collections.abc import Collection

from msgspec.structs import replace

from caughtby.commands.explain.records import Scenario, Step
from caughtby.commands.explain.worker.syntax import literal

_FLOAT = re.compile(r"\btorch\.b?float(16|32|64)\b")
_DTYPES = ("torch.float32", "torch.float64", "torch.bfloat16", "torch.float16")
_MODE = re.compile(r"\w+\.(train|eval)\(\)")
_CAST = re.compile(r"\w+\.to\(torch\.\w+\)")


def in_other_modes(steps: Scenario, networks: Collection[str]) -> list[Scenario]:
    """`networks` are the kinds of object that are torch modules."""

    def calling(steps: Scenario, method: str, replaced: re.Pattern[str] | None = None) -> Scenario:
        changed: list[Step] = []
        for step in steps:
            changed += [] if replaced and replaced.fullmatch(step.code) else [step]
            changed += [Step("", f"{step.name}.{method}")] if step.kind in networks else []
        return tuple(changed)

    if not any(step.kind in networks or "torch." in step.code for step in steps):
        return []
    variants = [calling(steps, "train()", _MODE), calling(steps, "eval()", _MODE)]
    variants += [_with_keyword(steps, "requires_grad", True, floats_only=True)]
    variants += [calling(_cast(steps, dtype), f"to({dtype})", _CAST) for dtype in _DTYPES]
    variants += [_cast(steps, "torch.bfloat16")]  # the data alone
    # Any machine has this device, and it refuses a tensor that was made on the CPU as a GPU would.
    variants += [calling(_with_keyword(steps, "device", "meta"), "to('meta')")]
    return [variant for variant in dict.fromkeys(variants) if variant != steps]


def _cast(steps: Scenario, dtype: str) -> Scenario:
    return tuple(
        step if _CAST.fullmatch(step.code) else replace(step, code=_FLOAT.sub(dtype, step.code))
        for step in steps
    )


def _with_keyword(steps: Scenario, name: str, value: object, *, floats_only: bool = False) -> Scenario:
    """Gives it to each call that makes a tensor."""
    changed = []
    for step in steps:
        tree, makers = ast.parse(step.code), list[ast.Call]()
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Attribute(ast.Name("torch"), "tensor" | "normal"), _, keywords):
                    given = {keyword.arg: ast.unparse(keyword.value) for keyword in keywords}
                    if name not in given and (not floats_only or _FLOAT.match(given.get("dtype", ""))):
                        makers.append(node)
        for maker in makers:
            maker.keywords.append(ast.keyword(name, literal(value)))
        changed.append(replace(step, code=ast.unparse(tree)) if makers else step)
    return tuple(changed)
