import os

from caughtby.project.store import Store


def round_trip(root):
    with Store(root) as store:
        store.put("key", 1)
        return store.get("key", int)


def test_where_no_folder_can_be_made_there_is_no_cache(project):
    assert round_trip(project.write({".caughtby": "a file stops root as well"}).root) is None


def test_a_cache_that_cannot_be_written_is_not_read(project, monkeypatch):
    assert round_trip(project.root) == 1
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # chmod does not bind root
    assert round_trip(project.root) is None
