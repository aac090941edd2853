"""What the recording plugin writes down: the calls that each test makes to the chapter's public functions."""

from msgspec import Struct

# Integers and text compare exactly; floats, alone or as the contents of an array, within rounding.
Leaf = int | float | str | list[float]


class Call(Struct, frozen=True, array_like=True):
    function: str  # path::name
    shown: str  # the call, as it might be typed
    raised: bool
    answer: list[Leaf]  # the result or the type of the error, and then what became of the arguments
    shown_answer: str
    coarse: bool  # half precision played a part


class Recording(Struct):
    """One test's calls."""

    test: str
    calls: dict[str, Call] = {}  # by a digest of the function and its arguments
    callees: dict[str, set[str]] = {}  # for every function entered, those entered below it
    failed: bool = False


Behaviour = dict[str, Recording]  # by test; one that hung, and those after it, are absent


class Request(Struct, frozen=True):
    functions: dict[str, list[str]]  # the names to watch, by file
    output: str  # a file for the recordings, each in MessagePack after eight bytes that give its length
    thorough: bool  # a property test goes on to its other examples after one fails
