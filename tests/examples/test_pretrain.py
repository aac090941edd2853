"""examples/pretrain.py, from its command line."""

import re
import runpy
import sys
from pathlib import Path
from pydoc_data.topics import topics

import pytest

SCRIPT = Path(__file__).parents[2] / "examples" / "pretrain.py"
ENGLISH = "\n".join(topics.values())  # Python's language reference, which comes with the interpreter


@pytest.fixture
def held_out_losses(tmp_path, monkeypatch, capsys):
    def run(content, *options):
        file = tmp_path / "book.txt"
        if content is not None:
            file.write_bytes(content)
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(file), *options])
        runpy.run_path(str(SCRIPT), run_name="__main__")
        return [float(loss) for loss in re.findall(r"held-out loss (\S+)", capsys.readouterr().out)]

    return run


def test_loss_falls_on_held_out_text(held_out_losses):
    losses = held_out_losses(ENGLISH.encode(), "--steps", "200")
    assert losses[0] > 5  # a blind guess among 274 ids costs 5.6
    assert losses[-1] < losses[1] < losses[0]
    assert losses[-1] < 2.5


def test_a_file_saved_on_windows_trains_alike(held_out_losses):
    text = ENGLISH[:2000]
    losses = held_out_losses(text.encode(), "--steps", "1")
    assert len(losses) == 2
    assert held_out_losses(text.replace("\n", "\r\n").encode("utf-8-sig"), "--steps", "1") == losses


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(None, "cannot read"), (b"short", "has 5 bytes"), (ENGLISH[:2000].encode("utf-16"), "is not UTF-8")],
    ids=["absent", "short", "utf-16"],
)
def test_a_file_that_cannot_be_used_is_refused(held_out_losses, capsys, content, complaint):
    with pytest.raises(SystemExit, match="2"):
        held_out_losses(content)
    assert complaint in capsys.readouterr().err
