"""examples/text_to_text.py, as a user runs it."""

import re
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples" / "text_to_text.py"


def test_it_translates_classifies_and_fills_gaps(tmp_path):
    output = subprocess.check_output([sys.executable, SCRIPT], cwd=tmp_path, text=True)
    translation, sentiment, gaps = re.findall(r"^  -> (.*)$", output, re.MULTILINE)
    assert translation == "Das Haus ist wunderbar."
    assert sentiment == "positive"
    assert re.match(r"<extra_id_0>[^<]+<extra_id_1>[^<]+<extra_id_2>", gaps)
