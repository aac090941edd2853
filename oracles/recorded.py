"""Outputs recorded from other implementations, each with its origin."""

import json
from pathlib import Path
from typing import Any

# The first outputs of the PCG reference library's demo program, for seed 42 and stream 54.
PCG32_DEMO = (0xA15C02B7, 0x7B47F409, 0xBA1D3330, 0x83D2F293, 0xBFA4784B, 0xCBED606E)


def span_vectors() -> list[dict[str, Any]]:
    """Six outputs of the reference in the public course urmzd/supersource, each from a fresh PCG32(seed)."""
    return list(json.loads(Path(__file__).with_name("span_vectors.json").read_bytes()))
