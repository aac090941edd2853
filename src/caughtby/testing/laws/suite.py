"""All the laws as one class of pytest tests."""

from typing import ClassVar

import pytest

from caughtby.testing.laws import effects, sequences, storage, weights
from caughtby.testing.laws.cases import Law
from caughtby.testing.laws.subject import NotApplicable, Subject


class Suite:
    """Subclass it as `TestSomething` and set `subject`. A law that cannot apply is skipped."""

    subject: ClassVar[Subject]

    def _apply(self, law: Law) -> None:
        __tracebackhide__ = True
        try:
            law(self.subject)
        except NotApplicable as reason:
            pytest.skip(str(reason))

    def test_keeps_its_inputs(self) -> None:
        self._apply(effects.keeps_its_inputs)

    def test_keeps_its_mode(self) -> None:
        self._apply(effects.keeps_its_mode)

    def test_repeats_in_eval(self) -> None:
        self._apply(effects.repeats_in_eval)

    def test_ignores_autograd(self) -> None:
        self._apply(effects.ignores_autograd)

    def test_runs_on_another_device(self) -> None:
        self._apply(storage.runs_on_another_device)

    def test_runs_in_other_dtypes(self) -> None:
        self._apply(storage.runs_in_other_dtypes)

    def test_ignores_memory_layout(self) -> None:
        self._apply(storage.ignores_memory_layout)

    def test_ignores_other_rows(self) -> None:
        self._apply(sequences.ignores_other_rows)

    def test_ignores_padding(self) -> None:
        self._apply(sequences.ignores_padding)

    def test_ignores_the_future(self) -> None:
        self._apply(sequences.ignores_the_future)

    def test_steps_equal_one_pass(self) -> None:
        self._apply(sequences.steps_equal_one_pass)

    def test_uses_long_inputs_whole(self) -> None:
        self._apply(sequences.uses_long_inputs_whole)

    def test_loads_state_fully(self) -> None:
        self._apply(weights.loads_state_fully)

    def test_trains_every_parameter(self) -> None:
        self._apply(weights.trains_every_parameter)

    def test_layers_start_different(self) -> None:
        self._apply(weights.layers_start_different)
