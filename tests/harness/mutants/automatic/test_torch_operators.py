"""The opt-in operators for torch code."""

import ast
from pathlib import Path
from textwrap import indent

import pytest

from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic import selection
from caughtby.project.operators import parse_operators

HEAD = "import torch\ndef f(self, x: Tensor, y: torch.Tensor | None, mask: Tensor, n: int, a):\n"
LAYERS = (Path(__file__).parents[4] / "impl/layers.py").read_text(encoding="utf-8")


def records(text, operators):
    return selection.select(SourceFile("m.py", text), parse_operators(operators)).records


def made(text, operators):
    return [text[: each.start] + each.text + text[each.end :] for each in records(text, operators)]


def in_function(body):
    return f"{HEAD}{indent(body, '    ')}\n"


@pytest.mark.parametrize(
    ("operator", "body", "expected"),
    [
        ("in_place", "x = x + g(x)", ["x = x.add_(g(x))"]),
        ("in_place", "-(x[0] / (n - a))", ["-(x[0].div_((n - a)))"]),
        ("in_place", "a.masked_fill(mask, 0)", ["a.masked_fill_(mask, 0)"]),
        ("in_place", "x.float().square()", ["x.float().square_()"]),
        ("in_place", "torch.clamp(a.b, min=0)", ["a.b.clamp_(min=0)"]),
        ("in_place", "F.relu(a,)", ["a.relu_()"]),
        ("in_place", "b = self.layer(x); b * 2", ["b = self.layer(x); b.mul_(2)"]),
        ("in_place", "nn.ReLU(), nn.ReLU(True)", ["nn.ReLU(inplace=True), nn.ReLU(True)"]),
        ("in_place", "F.dropout(a, n,)", ["F.dropout(a, n, inplace=True,)"]),
        ("in_place", "F.relu(a, inplace=True), F.relu(a, True), nn.Dropout(**a), torch.exp(a, out=x)", []),
        ("in_place", "(-x).exp(), torch.exp(g(x)), g(x) + x", []),
        ("in_place", "a.add(n), re.sub(a, a, a), math.log(n), n + 1, x.shape[0] + 1, x.size(0) - 1", []),
        ("detach", "return x * n", ["return (x * n).detach()"]),
        (
            "detach",
            "g(x + self.layer(y))",
            ["g(x.detach() + self.layer(y))", "g(x + self.layer(y).detach())"],
        ),
        ("detach", "b: Tensor = g(a); return b", ["b: Tensor = g(a).detach(); return b"]),
        ("detach", "return F.mse_loss(a, a)", ["return F.mse_loss(a, a).detach()"]),
        ("detach", "b = self(a)", ["b = self(a).detach()"]),
        ("detach", "torch.cat([a, mask, *n])", ["torch.cat([a.detach(), mask, *n])"]),
        ("detach", "b = x.argmax(); b = torch.ones_like(x); b = mask * 2; b = x.item(); b = g(a)", []),
        ("detach", "with torch.no_grad(): b = x * y", []),
        ("device", "g(n, device=x.device, b=a)", ["g(n, b=a)"]),
        ("device", "g(\n    device=(a),  # why\n    b=a,\n)", ["g(\n    b=a,\n)"]),
        ("device", "g(device=a,)", ["g()"]),
        ("device", "a.to(x.device).cpu()", ["a.cpu()", "a.to(x.device)"]),
        ("device", "torch.ones_like(x)", ['torch.ones_like(x, device="cpu")']),
        ("device", "x.new_zeros(n)", ['x.new_zeros(n, device="cpu")']),
        ("device", "g(device=None), np.ones_like(a), a.to(x.dtype)", []),
        ("dtype", "torch.ones(n, dtype=x.dtype)", ["torch.ones(n)"]),
        ("dtype", "(x + y).float().type_as(y)", ["(x + y).type_as(y)", "(x + y).float()"]),
        ("dtype", "a.to(x.dtype)", ["a"]),
        ("dtype", "np.zeros(n, dtype=a), a.to('cuda'), a.type(), float(n)", []),
        ("clone", "a.clone().b", ["a.b"]),
        ("clone", "torch.clone(x + y) * n", ["(x + y) * n"]),
        ("clone", "a.clone(n)", []),
        ("mode", "g(n if self.training else 0)", ["g(n if True else 0)", "g(n if False else 0)"]),
        ("mode", "F.dropout(x, training=a)", ["F.dropout(x)"]),
        ("mode", "return a.eval()", ["return a"]),
        ("mode", "a.train(n)", ["pass"]),
        ("mode", "with torch.no_grad(), a: g()", ["with torch.enable_grad(), a: g()"]),
        ("mode", "@torch.inference_mode\ndef g(): a()", ["@torch.enable_grad()\ndef g(): a()"]),
        ("mode", "with no_grad(): g()", ['with __import__("torch").enable_grad(): g()']),
        ("mode", "self.training = a.training; self.training.epochs; a.eval(n); self.trainer.train()", []),
    ],
)
def test_torch_operator(operator, body, expected):
    assert made(in_function(body), f"torch.{operator}") == [*map(in_function, expected)]


def test_the_inputs_of_forward_need_no_annotation():
    text = "import torch\ndef forward(self, x, scale=1):\n    g(x * 2, scale * 2)\n"
    assert made(text, "torch") == [text.replace("x * 2", "x.mul_(2)")]


def test_a_method_that_is_said_to_give_something_else_gives_no_tensor():
    text = in_function("return self.count(x)")
    assert made(text, "torch")
    assert not made(f"{text}def count(self, x) -> int: ...\n", "torch")


@pytest.mark.parametrize(
    ("line", "is_torch_code"),
    [
        ("import torch.nn as nn", True),
        ("from torch.nn import functional", True),
        ("lazy import os, torch", True),
        ("import torchlight", False),
        ("from .torch import a", False),
        ("# import torch", False),
    ],
)
def test_only_a_file_that_imports_torch_has_any(line, is_torch_code):
    assert bool(records(f"{line}\na.clone().eval()\n", "torch")) == is_torch_code


@pytest.mark.parametrize("body", ["g(n, device=a)", "a.eval()", "if self.training: g()"])
def test_what_a_default_operator_also_makes_is_there_alone_and_not_twice_in_all(body):
    text = in_function(body)
    assert set() < set(made(text, "torch")) <= set(made(text, "default"))
    assert sorted(made(text, "all")) == sorted(made(text, "default"))


@pytest.mark.parametrize("operators", ["default", "mutmut", "all,-flow"])
def test_they_change_no_other_mutant(operators, monkeypatch):
    beside_them = [each for each in records(LAYERS, operators) if not each.operator.startswith("torch")]
    monkeypatch.setattr(selection, "torch_changes", lambda tree: ())
    assert beside_them == records(LAYERS, operators)


def test_the_default_has_none_and_each_is_different_valid_code():
    assert not [each for each in records(LAYERS, "default") if each.operator.startswith("torch")]
    codes = [ast.dump(ast.parse(text)) for text in [LAYERS, *made(LAYERS, "torch")]]
    assert len(set(codes)) == len(codes) > 10


def test_a_pragma_holds():
    assert not records(in_function("return x.clone() + y  # pragma: no mutate"), "torch")
