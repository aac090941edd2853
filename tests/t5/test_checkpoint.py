"""Loading checkpoints, from tiny ones written on the spot."""

import copy
import json
import re
import shutil
from fnmatch import fnmatch

import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file

from impl import T5, T5Config
from impl.checkpoint import config_from_hf
from tests.t5.twins import BATCH, FLAN, ORIGINAL, UNEVEN, assert_same, shared_hf_twin, tensors

QUERY = "decoder.block.1.layer.1.EncDecAttention.q.weight"


def hf_twin(config):
    """One that a test may change."""
    return copy.deepcopy(shared_hf_twin(config)).float()


def write_checkpoint(folder, config, changes=None):
    """As transformers 4 did: the settings as given, and every tensor. A change to None removes one."""
    theirs = shared_hf_twin(config)
    weights = {name: w.float() for name, w in theirs.state_dict().items()} | (changes or {})
    save_file({name: w.clone() for name, w in weights.items() if w is not None}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "t5"}))
    return theirs


def assert_same_model(ours, theirs):
    assert {(weight.dtype, weight.requires_grad) for weight in ours.parameters()} == {(torch.float32, True)}
    assert_same(ours.double()(*tensors(BATCH)), theirs.double()(*tensors(BATCH)).logits)
    assert len(list(ours.parameters())) == len(list(theirs.parameters()))  # tied alike


@pytest.mark.golden
@pytest.mark.parametrize(
    ("config", "options"),
    [
        (ORIGINAL, {}),
        (UNEVEN, {"max_shard_size": "4KB"}),
        (FLAN | {"model_type": "mt5"}, {}),
        (ORIGINAL | {"model_type": "mt5"}, {}),
    ],
    ids=["tied", "untied shards", "mt5", "tied mt5"],
)
def test_loads_what_hf_saves(tmp_path, config, options):
    theirs = hf_twin(config)
    theirs.save_pretrained(tmp_path, **options)
    assert_same_model(T5.from_pretrained(str(tmp_path)), theirs)


@pytest.mark.golden
@pytest.mark.parametrize("config", [ORIGINAL, FLAN], ids=["original", "flan"])
def test_loads_older_checkpoints(tmp_path, config):
    unused_table = "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight"
    theirs = write_checkpoint(tmp_path, config, {unused_table: torch.ones(6, 3)})
    assert_same_model(T5.from_pretrained(tmp_path), theirs)


@pytest.mark.golden
def test_a_half_precision_checkpoint_loads_in_float32(tmp_path):
    theirs = hf_twin(UNEVEN).bfloat16()
    theirs.save_pretrained(tmp_path)
    assert_same_model(T5.from_pretrained(tmp_path), theirs)


@pytest.mark.golden
def test_a_head_that_differs_is_untied_but_still_scaled(tmp_path):
    head = torch.linspace(-1, 1, 88).view(11, 8)
    write_checkpoint(tmp_path, ORIGINAL, {"lm_head.weight": head})
    theirs = hf_twin(ORIGINAL)
    theirs.lm_head.weight = torch.nn.Parameter(head)
    ours = T5.from_pretrained(tmp_path)
    assert ours.config.tie_word_embeddings is False
    assert_same_model(ours, theirs)


@pytest.mark.unit
def test_a_name_fetches_settings_and_safetensors_only(tmp_path, monkeypatch):
    hub, cache = tmp_path / "hub" / "someone" / "tiny", tmp_path / "cache"
    hub.mkdir(parents=True)
    cache.mkdir()
    theirs = write_checkpoint(hub, ORIGINAL)
    (hub / "pytorch_model.bin").touch()

    def snapshot_download(repo_id, allow_patterns):
        for file in (tmp_path / "hub" / repo_id).iterdir():
            if any(fnmatch(file.name, pattern) for pattern in allow_patterns):
                shutil.copy(file, cache)
        return str(cache)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    assert_same_model(T5.from_pretrained("someone/tiny"), theirs)
    assert {file.name for file in cache.iterdir()} == {"config.json", "model.safetensors"}


@pytest.mark.boundary
@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({QUERY: None, "lm_head.weight": None}, f"{QUERY} is missing; lm_head.weight is missing"),
        ({"shared.weight": None}, "shared.weight is missing"),
        ({QUERY: torch.ones(1, 8)}, f"{QUERY} has shape [1, 8], not [15, 8]"),  # it would broadcast
        ({"decoder.block.2.weight": torch.ones(1)}, "decoder.block.2.weight is unexpected"),
    ],
    ids=["missing", "no embedding", "misshapen", "unexpected"],
)
def test_weights_that_do_not_fit_are_refused_by_name(tmp_path, changes, complaint):
    write_checkpoint(tmp_path, FLAN, changes)
    with pytest.raises(ValueError, match=f": {re.escape(complaint)}$"):
        T5.from_pretrained(tmp_path)


@pytest.mark.boundary
def test_settings_are_read_with_their_types():
    unusual = {"dropout_rate": 0, "eos_token_id": [1, 2], "num_decoder_layers": None}
    assert config_from_hf(unusual, {}) == T5Config(**unusual)
    for settings, complaint in [
        ({"tie_word_embeddings": "false"}, "tie_word_embeddings .* type bool, got 'false'"),
        ({"d_model": 512.0}, "d_model .* type int, got 512.0"),
        ({"dropout_rate": "0.1"}, "dropout_rate .* type float"),
        ({"feed_forward_proj": 1}, "feed_forward_proj .* type str"),
        (FLAN | {"dense_act_fn": "gelu"}, "dense_act_fn must be 'gelu_new', got 'gelu'"),
        ({"model_type": "umt5"}, "model_type must be 't5' or 'mt5', got 'umt5'"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            config_from_hf(settings, {})


@pytest.mark.boundary
@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_damaged_and_absent_files_are_refused(tmp_path, name):
    write_checkpoint(tmp_path, UNEVEN)
    file = tmp_path / name
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        T5.from_pretrained(tmp_path)
    file.unlink()
    with pytest.raises(FileNotFoundError, match=name):
        T5.from_pretrained(tmp_path)
    with pytest.raises(FileNotFoundError, match="elsewhere"):
        T5.from_pretrained(tmp_path / "elsewhere")
