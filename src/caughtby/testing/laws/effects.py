"""Laws on what a call may change, and on the modes that it runs in."""

from itertools import product

import torch

from caughtby.testing.laws.cases import Case, law
from caughtby.testing.laws.subject import Subject, copies
from caughtby.testing.oracle.closeness import EXACT, assert_none, named_differences
from caughtby.testing.oracle.seeding import seeded

MODES = {"eval": False, "train": True}


@law
def keeps_its_inputs(subject: Subject, case: Case) -> None:
    """A call leaves its inputs as they were, in either mode, with or without autograd."""
    module, inputs = subject.build(), subject.draw(case.rows, case.length)
    for mode, autograd in product(MODES, [False, True]):
        given = copies(inputs)
        with torch.set_grad_enabled(autograd):
            subject.call(module.train(MODES[mode]), **given)
        assert_none(named_differences(given, inputs, EXACT), f"A call in {mode} mode changed its inputs:")


@law
def keeps_its_mode(subject: Subject, case: Case) -> None:
    """A call leaves each part in train or eval mode as it was, and autograd on."""
    module, inputs = subject.build(), subject.draw(case.rows, case.length)
    parts = {name or "the module": part for name, part in module.named_modules()}
    # In the last, the parts differ from the whole, as when one is frozen: train(was_training) loses that.
    for whole, inner in (False, False), (True, True), (True, False):
        module.train(inner).training = whole
        before = {name: part.training for name, part in parts.items()}
        with torch.enable_grad():
            subject.run(module, inputs)
            problems = [] if torch.is_grad_enabled() else ["autograd is off"]
        for name, part in parts.items():
            if part.training != before[name]:
                problems.append(f"{name} is in {'train' if part.training else 'eval'} mode")
        assert_none(problems, "A call changed a mode. After it:")


@law
def repeats_in_eval(subject: Subject, case: Case) -> None:
    """In eval mode a call draws on no chance, and leaves no trace in the state or in other calls' outputs."""
    module, inputs = subject.build().eval(), subject.draw(case.rows, case.length)
    state = copies(module.state_dict())
    with torch.no_grad():
        first = subject.run(module, inputs)
        expected = copies(first)
        subject.run(module, subject.draw(case.rows, case.length))
        subject.assert_same(first, expected, "A later call overwrote an output")
        subject.run(module, subject.draw(case.rows + 1, case.length + case.extra))
        subject.assert_same(subject.run(module, inputs), expected, "The same inputs gave other outputs")
    assert_none(named_differences(module.state_dict(), state, EXACT), "Calls in eval mode changed the state:")


@law
def ignores_autograd(subject: Subject, case: Case) -> None:
    """From one seed, the outputs are the same with and without `torch.no_grad`, in either mode."""
    # What torch.nn leaves at padded positions does depend on autograd.
    module, inputs = subject.build(), subject.draw_unpadded(case.rows, case.length)
    state = copies(module.state_dict())
    for mode, training in MODES.items():
        outputs = []
        for autograd in False, True:
            if training and autograd:  # a call in train mode may move running statistics
                module.load_state_dict(state)
            with seeded(case.seed), torch.set_grad_enabled(autograd):
                outputs.append(copies(subject.run(module.train(training), inputs)))
        subject.assert_same(outputs[0], outputs[1], f"In {mode} mode, torch.no_grad changed the outputs")
