"""Running tests under the recording plugin, on the reference, on mutants or on a learner's code."""

import ast
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from caughtby.commands.learn.attempt import run_of
from caughtby.commands.learn.calls import Behaviour, Recording, Request
from caughtby.engine.run import Engine
from caughtby.model.mutant import Edit
from caughtby.model.outcome import Case
from caughtby.mutants.named.course import named_functions
from caughtby.mutants.named.edits import NOT_PYTHON, parse
from caughtby.project.files import read_source
from caughtby.project.secrets import redactor
from caughtby.project.settings import Settings
from caughtby.worker.command_plugin import plugin_arguments, raise_if_refused

_PLUGIN = "caughtby.commands.learn.plugin"


class BehaviourRecorder:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._engine = engine
        self._known: dict[tuple[tuple[Edit, ...], tuple[Case, ...], bool], Behaviour] = {}
        self.functions: dict[str, list[str]] = {}
        for path in settings.source_files():
            with suppress(*NOT_PYTHON):
                self.functions[path] = _public(parse(read_source(settings.root, path).text))

    def record(
        self, versions: Sequence[tuple[Edit, ...]], cases: Sequence[Case], *, thorough: bool
    ) -> list[Behaviour]:
        if not cases or not versions:
            return [{} for _ in versions]
        keys = [(edits, tuple(cases), thorough) for edits in versions]
        new = [key for key in dict.fromkeys(keys) if key not in self._known]
        with tempfile.TemporaryDirectory(dir=self._engine.exchange_folder()) as folder:
            outputs = [Path(folder, str(number)) for number in range(len(new))]
            custom_runs = []
            for (edits, _, _), output in zip(new, outputs, strict=True):
                output.touch()
                request = Request(self.functions, str(output), thorough)
                custom_run = run_of(
                    cases, edits, *plugin_arguments(_PLUGIN, request, output.with_suffix(".json"))
                )
                custom_runs.append(msgspec.structs.replace(custom_run, extra_seconds=5))
            self._engine.run_custom(custom_runs, "Looking for the pitfall")
            raise_if_refused(Path(folder))
            for key, output in zip(new, outputs, strict=True):
                self._known[key] = {recording.test: recording for recording in _read(output)}
        return [self._known[key] for key in keys]


def _read(path: Path) -> Iterator[Recording]:
    redact = redactor(os.environ)
    with path.open("rb") as file, suppress(msgspec.DecodeError):  # it was killed while writing
        while size := int.from_bytes(file.read(8)):
            recording = msgspec.msgpack.decode(file.read(size), type=Recording)
            for key, call in recording.calls.items():  # `answer` is only compared, never shown
                recording.calls[key] = msgspec.structs.replace(
                    call, shown=redact(call.shown), shown_answer=redact(call.shown_answer)
                )
            yield recording


def _public(tree: ast.Module) -> list[str]:
    names = (
        name.split("::") for name, node in named_functions(tree.body) if isinstance(node, ast.FunctionDef)
    )
    return list(dict.fromkeys(".".join(parts) for parts in names if all(map(_is_public, parts))))


def _is_public(name: str) -> bool:
    hooks = ("__getattr__", "__getattribute__", "__setattr__", "__del__", "__new__", "__post_init__")
    return not name.startswith("_") or (name.endswith("__") and name not in hooks)
