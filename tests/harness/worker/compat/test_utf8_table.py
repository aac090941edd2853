import gzip
import inspect
import types

import pytest
from hypothesis.internal import charmap

from caughtby.worker.compat.hypothesis import store_utf8_table


@pytest.mark.versions
@pytest.mark.skipif("codec-v2-" not in inspect.getsource(charmap), reason="this release reads another file")
def test_the_stored_utf8_table_is_the_one_that_hypothesis_computes(tmp_path, monkeypatch):
    store_utf8_table(tmp_path / "ours")
    [ours] = (tmp_path / "ours").rglob("*.gz")
    monkeypatch.setattr(charmap, "charmap_file", lambda name: tmp_path / f"{name}.json.gz")
    monkeypatch.setattr(
        charmap, "storage_directory", lambda _: types.SimpleNamespace(create_if_missing=int, path=tmp_path)
    )
    charmap.intervals_from_codec.__wrapped__("utf-8")
    assert gzip.decompress((tmp_path / ours.name).read_bytes()) == gzip.decompress(ours.read_bytes())
