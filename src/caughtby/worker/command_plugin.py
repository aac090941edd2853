"""How `explain` and `learn` hand a request to their pytest plugins, and learn that a plugin refused it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from caughtby.model.errors import CannotJudge
from caughtby.worker.compat import cpython, inspection

if TYPE_CHECKING:  # the commands import this module too, and must not load pytest
    import pytest

_OPTION = "--caughtby-request"
_REFUSAL = ".refusal"


def plugin_arguments(plugin: str, request: msgspec.Struct, file: Path) -> tuple[str, ...]:
    """Writes the request to `file`, and returns the arguments that make pytest load the plugin with it."""
    file.write_bytes(msgspec.json.encode(request))
    return "-p", plugin, f"{_OPTION}={file}"


def raise_if_refused(folder: Path) -> None:
    """`folder` holds the files of requests whose pytest runs have ended."""
    for refusal in folder.glob(f"*{_REFUSAL}"):
        raise CannotJudge(refusal.read_text(encoding="utf-8"))


def add_request_option(parser: pytest.Parser) -> None:
    parser.addoption(_OPTION, help="a file that tells caughtby's plugin what to do")


def accept_request(file: str, kind: Any) -> Any:
    """The request in `file`. Stops pytest instead if a private API is not as the plugins expect."""
    import pytest

    if missing := [*inspection.mismatches(), *cpython.mismatches()]:
        message = (
            f"This command does not work with the installed versions: {'; '.join(missing)}. "
            "Upgrade caughtby, or use an earlier pytest or Python."
        )
        Path(file).with_suffix(_REFUSAL).write_text(message, encoding="utf-8")
        raise pytest.UsageError(message)
    return msgspec.json.decode(Path(file).read_bytes(), type=kind)
