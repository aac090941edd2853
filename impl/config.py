"""The settings of a T5, under the names they have in a Hugging Face config.json."""

from dataclasses import dataclass


@dataclass
class T5Config:
    """The defaults are t5-small's. T5 v1.1 and Flan-T5 are gated, and have a head of their own."""

    vocab_size: int = 32128
    d_model: int = 512
    d_kv: int = 64  # the size of one head, which need not be d_model / num_heads
    d_ff: int = 2048
    num_heads: int = 8
    num_layers: int = 6
    num_decoder_layers: int | None = None  # None: as many as the encoder
    relative_attention_num_buckets: int = 32
    relative_attention_max_distance: int = 128
    feed_forward_proj: str = "relu"
    dropout_rate: float = 0.1
    layer_norm_epsilon: float = 1e-6
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool | None = None  # None: only when the head is tied
    pad_token_id: int = 0
    eos_token_id: int | list[int] = 1
    decoder_start_token_id: int = 0

    @property
    def decoder_depth(self) -> int:
        return self.num_layers if self.num_decoder_layers is None else self.num_decoder_layers

    @property
    def scales_outputs(self) -> bool:
        return self.tie_word_embeddings if self.scale_decoder_outputs is None else self.scale_decoder_outputs
