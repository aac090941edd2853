"""impl/ beside Hugging Face on real weights. These tests download about 550 MB from the hub, once."""

import pytest
import torch
from transformers import AutoTokenizer, T5ForConditionalGeneration

from impl import T5, Vocabulary

pytestmark = pytest.mark.golden

TRANSLATIONS = {
    "google-t5/t5-small": "Das Haus ist wunderbar.",
    "google/flan-t5-small": "Das Haus ist schön.",
}
# The long pair reaches past max_distance, in the encoder and in the decoder.
STORY = "The ferry left the harbour at dawn, and the gulls followed it until the coast was out of sight. " * 7
PAIRS = [
    ("translate English to German: The house is wonderful.", "Das Haus ist wunderbar."),
    ("sst2 sentence: I love this movie.", "positive"),
    ("The <extra_id_0> walks in <extra_id_1> park.", "<extra_id_0> dog <extra_id_1> the <extra_id_2>"),
    ("summarize: " + STORY, STORY),
]


@pytest.fixture(scope="module", params=TRANSLATIONS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def tokenizer(name):
    return AutoTokenizer.from_pretrained(name)


@pytest.fixture(scope="module")
def ours(name):
    return T5.from_pretrained(name)


@pytest.fixture(scope="module")
def theirs(name):
    return T5ForConditionalGeneration.from_pretrained(name, dtype=torch.float32)


def encode(tokenizer, texts, side="right"):
    batch = tokenizer(list(texts), padding=True, padding_side=side, return_tensors="pt")
    return batch.input_ids, batch.attention_mask


@pytest.mark.parametrize("side", ["right", "left"])
@torch.no_grad()
def test_logits_and_loss_match_hf(ours, theirs, tokenizer, side):
    sources, targets = zip(*PAIRS, strict=True)
    input_ids, mask = encode(tokenizer, sources, side)
    labels, label_mask = encode(tokenizer, targets)
    labels[label_mask == 0] = -100
    expected = theirs(input_ids, mask, labels=labels)
    logits = ours(input_ids, mask, theirs.prepare_decoder_input_ids_from_labels(labels))
    torch.testing.assert_close(logits, expected.logits, rtol=0, atol=1e-3)
    torch.testing.assert_close(ours.loss(input_ids, mask, labels), expected.loss)


def test_greedy_text_matches_hf(name, ours, theirs, tokenizer):
    input_ids, mask = encode(tokenizer, [source for source, _ in PAIRS])
    generated = ours.generate(input_ids, mask, max_new_tokens=40)
    assert generated.tolist() == theirs.generate(input_ids, attention_mask=mask, max_new_tokens=40).tolist()
    assert tokenizer.decode(generated[0], skip_special_tokens=True) == TRANSLATIONS[name]


def test_the_default_vocabulary_is_the_tokenizers(tokenizer):
    vocabulary = Vocabulary()
    sentinels = tokenizer.convert_tokens_to_ids([f"<extra_id_{k}>" for k in range(vocabulary.n_sentinels)])
    assert sentinels == [vocabulary.size - 1 - k for k in range(vocabulary.n_sentinels)]
    assert (vocabulary.eos_id, vocabulary.pad_id) == (tokenizer.eos_token_id, tokenizer.pad_token_id)
