"""Values that lie within lists, tuples, mappings and dataclasses."""

import dataclasses
import sys
from collections.abc import Iterator, Mapping
from typing import Any


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def parts(value: Any) -> dict[str, Any] | None:
    """What a container holds, by the text that selects it, such as `[0]` or `.logits`. Otherwise None."""
    if isinstance(value, Mapping):
        return {f"[{key!r}]": part for key, part in value.items()}
    if isinstance(value, list | tuple):
        return {f"[{index}]": part for index, part in enumerate(value)}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f".{field.name}": getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def tensors_in(value: object, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each tensor at any depth, after the path that leads to it."""
    if is_tensor(value):
        yield path, value
    else:
        for step, part in (parts(value) or {}).items():
            yield from tensors_in(part, path + step)
