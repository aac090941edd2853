"""A second device, simulated on the CPU.

The `meta` device holds no values, so it stops any code that looks at one, such as a decoding loop. Here
tensors keep their values and only count as moved, and an operation is refused where a GPU would refuse it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from caughtby.testing.oracle.nested import tensors_in

OTHER = torch.device("cpu", 1)  # torch accepts it wherever a device goes, and computes as usual

# These take tensors from both devices. The result is where the first one is.
_MAY_MIX = {
    *("copy_", "new_tensor", "expand_as", "reshape_as", "view_as", "is_same_size", "tensor_split"),
    *("_pack_padded_sequence", "_pad_packed_sequence", "ctc_loss"),
}
_INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}


class OtherDevice(TorchFunctionMode):
    """While it is entered, the tensors given to `move`, and all that is made from them, are on `OTHER`."""

    def __init__(self) -> None:
        super().__init__()
        self._moved: dict[int, Tensor] = {}  # holding them keeps their ids from being used again

    def move(self, value: object) -> None:
        self._moved.update((id(tensor), tensor) for _, tensor in tensors_in(value))

    def holds(self, tensor: object) -> bool:
        return id(tensor) in self._moved

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        __tracebackhide__ = True
        kwargs = kwargs or {}
        name = func.__name__
        if name == "__get__" and getattr(func, "__self__", None) is Tensor.device and self.holds(args[0]):
            return OTHER
        tensors = [tensor for _, tensor in tensors_in([args, kwargs])]
        goes_there = self._destination(name, args, kwargs)
        if goes_there is None:
            goes_there = self._stays_there(name, args, tensors)
        result = func(*args, **kwargs)
        # On one real device, `to` hands back the very tensor.
        if name in ("to", "cpu", "type_as", "as_tensor", "asarray") and tensors and result is tensors[0]:
            result = result if self.holds(result) == goes_there else result.clone()
        if goes_there:
            self.move(result)
        return result

    def _destination(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | None:
        """Whether the call asks for the other device or for the CPU. None if it asks for neither."""
        if name == "cpu":
            return False
        asked = [*args[1:], *kwargs.values()] if name in ("to", "type_as") else [kwargs.get("device")]
        for place in asked:
            if isinstance(place, Tensor):
                return self.holds(place)
            if isinstance(place, str | torch.device):
                return torch.device(place) == OTHER
        return None

    def _stays_there(self, name: str, args: Sequence[Any], tensors: list[Tensor]) -> bool:
        """Whether the result is on the other device. Raises if the operands cannot be used together."""
        __tracebackhide__ = True
        if not any(map(self.holds, tensors)):
            return False
        if name in ("numpy", "__array__"):
            raise AssertionError("numpy cannot read a tensor on another device: call cpu() first")
        if name in _MAY_MIX:
            return self.holds(tensors[0])
        if name in _INDEXING:  # indices may come from the CPU, but not go to it
            if self.holds(args[0]) or not any(self.holds(i) and i.ndim for _, i in tensors_in(args[1])):
                return self.holds(args[0])
            left_behind = [args[0]]
        else:  # a single number goes with any device
            left_behind = [tensor for tensor in tensors if tensor.ndim and not self.holds(tensor)]
        if left_behind:
            raise AssertionError(
                f"{name} got tensors on two devices: one of shape {list(left_behind[0].shape)} and "
                f"{left_behind[0].dtype} is on the CPU. Make it with device=, or register it as a buffer."
            )
        return True
