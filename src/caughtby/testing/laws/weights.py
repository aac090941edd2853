"""Laws on parameters: how they start, that they learn, and that they can be replaced."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import torch
from torch import nn

from caughtby.testing.laws.cases import Case, law, law_of_one_case
from caughtby.testing.laws.subject import NotApplicable, Subject, copies
from caughtby.testing.oracle.closeness import EXACT, assert_none, named_differences
from caughtby.testing.oracle.gradients import Tensors, gradients_of

MAX_BATCHES = 10  # dropout and routing may keep a gradient from some batches


def _parameters(module: nn.Module, but: Sequence[str]) -> Tensors:
    """All but those that a pattern matches."""
    parameters: Tensors = dict(module.named_parameters())
    for pattern in but:
        if not any(fnmatchcase(name, pattern) for name in parameters):
            raise ValueError(f"{pattern!r} matches no parameter")
    kept = {name: p for name, p in parameters.items() if not any(fnmatchcase(name, skip) for skip in but)}
    if not kept:
        raise NotApplicable("the module has no parameters to check")
    return kept


@torch.no_grad()
def _as_if_trained(module: nn.Module) -> nn.Module:
    """Moves the state off its initial values, to ones that bfloat16 holds exactly."""
    parameters = {id(parameter) for parameter in module.parameters()}
    for tensor in module.state_dict(keep_vars=True).values():
        if tensor.is_floating_point():
            # A buffer is only scaled, as its signs and zeros may have a meaning.
            noise = 0.1 * torch.randn_like(tensor) if id(tensor) in parameters else -tensor.nan_to_num() / 4
            tensor.copy_((tensor + noise).bfloat16())
    return module


@law_of_one_case
def trains_every_parameter(subject: Subject, case: Case) -> None:
    """Every parameter but the `frozen` gets a finite gradient that is not all zero, also after evaluation."""
    module = _as_if_trained(subject.build())  # a layer that starts at zero passes no gradient on
    waiting = _parameters(module, subject.frozen)
    inputs = subject.draw(case.rows, case.length)
    with torch.no_grad():  # what this may cache has no gradient
        subject.run(module.eval(), inputs)
    for _ in range(MAX_BATCHES):
        found = gradients_of(subject.run(module.train(), inputs), waiting)
        assert_none(
            [f"the gradient of {name} is not finite" for name in found if not found[name].isfinite().all()]
        )
        if not (waiting := {name: waiting[name] for name in found if not found[name].any()}):
            return
        inputs = subject.draw(case.rows, case.length)
    assert_none([f"{name} gets no gradient" for name in waiting])


@law_of_one_case
def layers_start_different(subject: Subject, case: Case) -> None:
    """No layer is used twice, and each parameter that is not constant or `preset` is drawn anew."""
    module = subject.build()
    first, second = _parameters(module, subject.preset), _parameters(subject.build(), subject.preset)
    problems = list(_repeated_layers(module))
    seen: dict[tuple[object, ...], str] = {}
    for name, parameter in first.items():
        values = parameter.detach().flatten()
        if (values == values[:1]).all():
            continue
        earlier = seen.setdefault((parameter.shape, *values[:64].tolist()), name)
        if earlier != name and torch.equal(parameter, first[earlier]):
            problems.append(f"{name} starts as a copy of {earlier}")
        elif torch.equal(parameter, second[name]):
            problems.append(f"{name} starts the same in every build")
    assert_none(problems)


def _repeated_layers(module: nn.Module) -> Iterator[str]:
    """As `[layer] * n` makes them."""
    for name, layers in module.named_modules():
        if isinstance(layers, nn.ModuleList | nn.Sequential):
            learning = [id(layer) for layer in layers if list(layer.parameters())]
            if len(set(learning)) < len(learning):
                yield f"{name or 'the module'} holds one layer several times"


@law
def loads_state_fully(subject: Subject, case: Case) -> None:
    """After `load`, a module that was already used acts as the one whose state it got.

    It keeps its own parameters, with their dtypes, and neither changes the state nor shares memory with it.
    """
    module, source = subject.build().eval(), _as_if_trained(subject.build().eval())
    if not source.state_dict():
        raise NotApplicable("the module has no state")
    inputs = subject.draw(case.rows, case.length)
    expected = copies(subject.run(source, inputs))
    with torch.no_grad():
        subject.run(module, inputs)
    subject.run(module, inputs)

    # An optimiser that was made earlier holds these very objects.
    own = [(name, p, p.requires_grad) for name, p in module.named_parameters(remove_duplicate=False)]
    same = source.state_dict()
    halved = {name: x.bfloat16() if x.is_floating_point() else x for name, x in same.items()}
    for kind, state in ("a state", same), ("a bfloat16 state", halved):
        given = copies(state)
        subject.load(module, given)
        assert_none(named_differences(given, state, EXACT), f"Loading {kind} changed it:")
        for tensor in given.values():
            tensor.zero_()
        problems = named_differences(module.state_dict(), same, EXACT)
        assert_none(problems, f"After {kind} was loaded, and its tensors then zeroed:")
        for name, parameter, learns in own:
            if module.get_parameter(name) is not parameter or parameter.requires_grad != learns:
                raise AssertionError(f"Loading replaced {name}, or changed whether it is frozen")
        with torch.set_grad_enabled(state is halved):
            subject.assert_same(subject.run(module, inputs), expected, f"Loading {kind} took no full effect")
