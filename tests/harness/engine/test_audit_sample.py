from hypothesis import given
from hypothesis import strategies as st

from caughtby.engine.audit import sample
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Outcome, Verdict


def sampled(verdicts, size, seed):
    outcomes = {str(number): Outcome(verdict) for number, verdict in enumerate(verdicts)}
    return [
        int(mutant.id)
        for mutant in sample([Mutant(id=id, edits=()) for id in outcomes], outcomes, size, seed)
    ]


@given(st.lists(st.sampled_from(Verdict)), st.integers(0, 12), st.integers(0, 9))
def test_a_sample_is_half_caught_as_far_as_there_are_enough(verdicts, size, seed):
    chosen = sampled(verdicts, str(size), seed)
    assert len(set(chosen)) == len(chosen) == min(size, len(verdicts))
    for detected in (False, True):
        available = sum(verdict.detected == detected for verdict in verdicts)
        assert sum(verdicts[number].detected == detected for number in chosen) >= min(size // 2, available)


def test_all_takes_each_mutant_once():
    assert sorted(sampled(list(Verdict), "all", 0)) == list(range(len(Verdict)))


def test_the_seed_decides_the_sample():
    verdicts = [Verdict.CAUGHT, Verdict.MISSED] * 20
    assert set(sampled(verdicts, "6", 1)) == set(sampled(verdicts, "6", 1)) != set(sampled(verdicts, "6", 2))
