"""What one verdict rests on, finely enough that an edit elsewhere leaves it standing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path

from caughtby.engine.inputs import Inputs
from caughtby.engine.outline import TestFile, frame, is_plain_function
from caughtby.engine.probes import ProbedFile, Statement
from caughtby.engine.protocol import Trace
from caughtby.engine.reach import Reach
from caughtby.model.mutant import Edit
from caughtby.project.store import digest

_WORD = re.compile(rb"[\w\x80-\xff]+")


def reads_of(trace: Trace) -> set[str]:
    return trace.reads | {"env:*"} if trace.spawned else trace.reads


class Basis:
    def __init__(self, reach: Reach, probes: Mapping[str, ProbedFile], inputs: Inputs, folder: Path) -> None:
        self._reach, self._probes, self._inputs, self._folder = reach, probes, inputs, folder
        self._unit_at: dict[int, str] = {}
        self._texts: dict[str, bytes] = defaultdict(bytes)
        self._twins: dict[str, list[int]] = defaultdict(list)  # of one name, such as a getter and a setter
        self._headers: dict[bytes, list[str]] = defaultdict(list)  # of the plain functions, by name
        for path, probed in probes.items():
            for unit in probed.units():
                name, text = _unit_name(probed, unit), probed.file.text
                self._texts[name] += text[unit.start : unit.end].encode()
                self._twins[name].append(unit.probe)
                self._unit_at.update(dict.fromkeys(range(unit.entry, unit.last + 1), name))
                if is_plain_function(unit):
                    self._headers[name.rpartition(":")[2].encode()] += [
                        path,
                        text[unit.start : unit.body_start],
                    ]
        self._code, self._test = cache(self._digest_code), cache(self._digest_test)
        self._selection = cache(lambda tests: digest([self._test(name) for name in tests]))

    def functions(self, hits: Iterable[int]) -> list[str]:
        return sorted({self._unit_at[hit] for hit in hits if hit in self._unit_at})

    def of(self, edit: Edit, tests: tuple[str, ...], functions: list[str], *, swapped: bool) -> str:
        return digest(
            self._common, self._place(edit, swapped), self._selection(tests), self._units(functions)
        )

    def _units(self, names: list[str]) -> list[str]:
        return [self._code(self._texts.get(name, b"")) for name in names]

    def _digest_code(self, text: bytes) -> str:
        """Some code, with the headers of the plain functions that it mentions."""
        mentioned = sorted(self._headers.keys() & set(_WORD.findall(text)))
        return digest(text, [self._headers[name] for name in mentioned])

    def _place(self, edit: Edit, swapped: bool) -> object:
        probed = self._probes[edit.file.path]
        statement = probed.enclosing(edit.start, edit.end)
        unit = (
            next((outer for outer in statement.ancestry() if outer.entry >= 0), None) if statement else None
        )
        if not swapped or not unit:  # the mutated file ran without probes, so all of it counts
            return self._inputs.value(f"file:{edit.file.path}"), edit.start, edit.end, edit.text
        name = _unit_name(probed, unit)
        within = self._twins[name].index(unit.probe), edit.start - unit.start, edit.end - unit.start
        return name, self._units([name]), within, edit.text

    @cached_property
    def _common(self) -> str:
        """Whatever runs before the tests do."""
        survey = self._reach.survey
        ran = set[int]().union(*(trace.hits for trace in survey.traces()))
        imported = {
            path: probed for path, probed in self._probes.items() if probed.code and probed.first in ran
        }
        frames = {path: self._code(frame(probed).encode()) for path, probed in imported.items()}
        helpers = (self._folder / path for path in sorted(survey.modules - imported.keys() - survey.private))
        shared = [self._code(file.read_bytes()) for file in helpers if file.is_file()]
        shared += [self._code(file.effects) for file in self._test_files.values() if file.effects]
        read = [*(f"file:{path}" for path in survey.libraries), *reads_of(survey.startup)]
        return digest(frames, shared, self._units(self.functions(survey.startup.hits)), self._inputs.of(read))

    @cached_property
    def _test_files(self) -> dict[str, TestFile]:
        """Those that nothing imports. The others count as helpers, whole."""
        return {
            path: TestFile((self._folder / path).read_bytes()) for path in sorted(self._reach.survey.private)
        }

    def _digest_test(self, name: str) -> str:
        test, survey = self._reach.tests[name], self._reach.survey
        importing = survey.importing.get(test.case.path) or Trace()
        if file := self._test_files.get(test.case.path):
            function = name.partition("[")[0].rpartition("::")[2]
            own: object = self._code(file.shared), self._code(file.own(function))
        else:
            own = self._inputs.value(f"file:{test.case.path}")
        return digest(
            name,
            own,
            self._units(self.functions(test.trace.hits | importing.hits)),
            self._inputs.of(reads_of(test.trace) | reads_of(importing)),
            test.case.generated and survey.constants,
        )


def _unit_name(probed: ProbedFile, unit: Statement) -> str:
    return f"{probed.file.path}:{'.'.join(getattr(outer.node, 'name', '') for outer in unit.ancestry())}"
