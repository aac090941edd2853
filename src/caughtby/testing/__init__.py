"""What a project's tests import. This module loads neither numpy nor torch."""

from caughtby.testing.rng.base import FakeRng
from caughtby.testing.rng.enumeration import Run, distribution, every_script
from caughtby.testing.rng.fakes import HypothesisRng, RecordingRng, ScriptedRng
from caughtby.testing.rng.unknown_float import EnumerationError

__all__ = [
    "EnumerationError",
    "FakeRng",
    "HypothesisRng",
    "RecordingRng",
    "Run",
    "ScriptedRng",
    "distribution",
    "every_script",
]
