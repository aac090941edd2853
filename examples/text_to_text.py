"""Translate, classify and fill in gaps with one model: to T5, every task is text in, text out.

python examples/text_to_text.py
python examples/text_to_text.py --model google/flan-t5-small "What is the capital of France?"
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from transformers import AutoTokenizer

from impl import T5

# A task's prefix is whatever the model was trained with: for t5-small, "sst2 sentence:" and not "sentiment:".
PROMPTS = [
    "translate English to German: The house is wonderful.",
    "sst2 sentence: I love this movie.",
    "The <extra_id_0> walks in <extra_id_1> park.",
]


def main() -> None:
    parser = argparse.ArgumentParser(description="Answer each prompt with a pretrained T5.")
    parser.add_argument("prompts", nargs="*", default=PROMPTS)
    parser.add_argument("--model", default="google-t5/t5-small", help="a name on the hub, or a folder")
    parser.add_argument("--max-new-tokens", type=int, default=20)
    options = parser.parse_args()

    try:
        model, tokenizer = T5.from_pretrained(options.model), AutoTokenizer.from_pretrained(options.model)
        batch = tokenizer(options.prompts, padding=True, return_tensors="pt")
        generated = model.generate(batch.input_ids, batch.attention_mask, options.max_new_tokens)
    except (OSError, ValueError) as error:
        parser.error(f"cannot run {options.model}: {error}")
    for prompt, ids in zip(options.prompts, generated.tolist(), strict=True):
        # skip_special_tokens would drop the sentinels too.
        answer = [token for token in ids[1:] if token not in (tokenizer.pad_token_id, tokenizer.eos_token_id)]
        print(f"{prompt}\n  -> {tokenizer.decode(answer)}")


if __name__ == "__main__":
    main()
