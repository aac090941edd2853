"""Laws that any torch module should keep. Describe it in a `Subject`, then call a law or subclass `Suite`."""

from caughtby.testing.laws.cases import Case, cases
from caughtby.testing.laws.effects import ignores_autograd, keeps_its_inputs, keeps_its_mode, repeats_in_eval
from caughtby.testing.laws.sequences import (
    ignores_other_rows,
    ignores_padding,
    ignores_the_future,
    steps_equal_one_pass,
    uses_long_inputs_whole,
)
from caughtby.testing.laws.storage import ignores_memory_layout, runs_in_other_dtypes, runs_on_another_device
from caughtby.testing.laws.subject import NotApplicable, Padding, Subject
from caughtby.testing.laws.suite import Suite
from caughtby.testing.laws.weights import layers_start_different, loads_state_fully, trains_every_parameter

__all__ = [
    "Case",
    "NotApplicable",
    "Padding",
    "Subject",
    "Suite",
    "cases",
    "ignores_autograd",
    "ignores_memory_layout",
    "ignores_other_rows",
    "ignores_padding",
    "ignores_the_future",
    "keeps_its_inputs",
    "keeps_its_mode",
    "layers_start_different",
    "loads_state_fully",
    "repeats_in_eval",
    "runs_in_other_dtypes",
    "runs_on_another_device",
    "steps_equal_one_pass",
    "trains_every_parameter",
    "uses_long_inputs_whole",
]
