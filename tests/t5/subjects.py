"""T5's forward pass, loss and generation, described for the laws of `caughtby.testing`."""

from dataclasses import replace

import torch

from caughtby.testing import laws
from impl import T5, T5Config
from impl.checkpoint import hf_name, load_weights
from tests.t5.twins import FLAN, ORIGINAL, TOLERANCE

SHALLOW = {"num_layers": 1, "num_decoder_layers": 1}


def source(rows, length):
    """Each row after the first has more padding."""
    mask = torch.arange(length) < (length - torch.arange(rows)[:, None]).clamp(min=1)
    return {"input_ids": torch.randint(11, (rows, length)), "attention_mask": mask}


def source_and_target(rows, length):
    return source(rows, length) | {"decoder_input_ids": torch.randint(11, (rows, length + 1))}


def source_and_labels(rows, length):
    labels = torch.randint(11, (rows, length + 2))
    labels[0, length:] = -100
    return source(rows, length) | {"labels": labels}


def step(model, cache, input_ids, attention_mask, decoder_input_ids):
    cache = cache or model.encode(input_ids, attention_mask)
    return model.decode(decoder_input_ids, cache), cache


def load(model, state):
    load_weights(model, {hf_name(name): weight for name, weight in state.items()})


def forward(config, query_gain=1.0):
    """Nothing bounds T5's attention scores, so `query_gain` tries a mask against huge ones."""

    def build():
        model = T5(T5Config(**config)).double()
        for name, weight in model.named_parameters():
            if name.endswith(".q.weight"):
                weight.data *= query_gain
        return model

    return laws.Subject(
        build,
        source_and_target,
        padding=laws.Padding("attention_mask", hides=["input_ids"], left=True),
        causal=["decoder_input_ids"],
        step=step,
        load=load,
        tolerance=TOLERANCE,
        examples=0,  # every mutant pays for each example, and the tests that need more draw their own
    )


FORWARD = forward(ORIGINAL | SHALLOW)
LOSS = replace(forward(FLAN | SHALLOW), inputs=source_and_labels, call=T5.loss, causal=[], step=None)
GENERATE = replace(
    forward(FLAN | SHALLOW | {"eos_token_id": []}),
    inputs=source,
    call=lambda model, **inputs: model.generate(**inputs, max_new_tokens=2),
    causal=[],
    step=None,
)
