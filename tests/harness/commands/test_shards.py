import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from caughtby.commands.merge import merge
from caughtby.judge.evidence import Rules
from caughtby.judge.shards import deal, parse_shard
from caughtby.model.errors import Exit, UsageError
from caughtby.model.outcome import Disagreement
from caughtby.project.files import MAX_FILE_BYTES
from caughtby.project.settings import Settings
from caughtby.reports import stryker
from tests.harness.results import (
    MISSED,
    SAMPLES,
    automatic,
    every_verdict,
    half_caught,
    large_score,
    scored,
    shard_of,
)


def save(folder, *results):
    files = [folder / f"shard-{number}.json" for number in range(len(results))]
    for file, result in zip(files, results, strict=True):
        file.write_text(stryker.render(result))
    return files


@given(
    st.sampled_from([*SAMPLES, half_caught]),
    st.integers(1, 9).flatmap(lambda count: st.permutations(range(1, count + 1))),
)
def test_merged_shards_are_the_unsharded_result(tmp_path_factory, sample, numbers):
    folder, whole = tmp_path_factory.getbasetemp(), sample()
    files = save(folder, *(shard_of(whole, number, len(numbers)) for number in numbers))
    assert merge(Settings(root=folder), files) == whole


def test_the_threshold_is_left_to_merge_which_may_override_it(tmp_path):
    shards = [shard_of(half_caught(), number, 3) for number in (1, 2, 3)]
    assert [shard.exit_code for shard in shards] == [Exit.OK] * 3
    files, settings = save(tmp_path, *shards), Settings(root=tmp_path, fail_under=50)
    assert merge(settings, files).exit_code == Exit.GATE_FAILED
    assert merge(settings, files, overrides=["fail_under"]).exit_code == Exit.OK


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (lambda: None, "Missing shard 2/2"),
        (
            lambda: shard_of(half_caught(), 1, 2),
            r"Shard 1/2 is given twice: .*shard-0.json and .*shard-1.json",
        ),
        (lambda: shard_of(half_caught(), 2, 3), "differ in their number of shards"),
        (lambda: shard_of(half_caught(), 2, 2, {"source": "edited"}), "differ in their source"),
        (lambda: shard_of(every_verdict(), 2, 2), "differ in their command"),
        (lambda: shard_of(scored(since="main", fail_under=60), 2, 2), "differ in their settings"),
        (lambda: shard_of(replace(half_caught(), rules=Rules()), 2, 2), "differ in their gate"),
        (half_caught, r"of a whole run, not of a shard. Give the file .* --shard K/N --json FILE.$"),
    ],
)
def test_merge_refuses(tmp_path, second, message):
    files = save(tmp_path, *filter(None, (shard_of(half_caught(), 1, 2), second())))
    with pytest.raises(UsageError, match=message):
        merge(Settings(root=tmp_path), files)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "not a shard's report"),
        (lambda text: "", "not a shard's report"),
        (lambda text: '{"files": {}}', "not a shard's report"),
        (lambda text: "[" * 100_000, "not a shard's report"),
        (lambda text: text.replace('"format":1', '"format":2'), "has format 2"),
        (lambda text: text.replace('"verdict":"missed"', '"verdict":"caught"'), "was changed"),
    ],
)
def test_a_damaged_shard_is_refused(tmp_path, damage, message):
    [file] = save(tmp_path, shard_of(half_caught(), 1, 1))
    file.write_text(damage(file.read_text()))
    with pytest.raises(UsageError, match=message):
        merge(Settings(root=tmp_path), [file])


def test_a_reformatted_shard_still_merges(tmp_path):
    [file] = save(tmp_path, shard_of(large_score(12), 1, 1))
    text = json.dumps(json.loads(file.read_text()), indent=2, sort_keys=True)
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert merge(Settings(root=tmp_path), [file]) == large_score(12)


def test_shards_are_dealt_in_turn():
    assert [deal("abcde", parse_shard(text)) for text in ("", "1/2", "2/2")] == [
        *map(tuple, ("abcde", "ace", "bd"))
    ]


def test_shards_in_any_order_join_as_one_run(tmp_path):
    def facts(*shards):
        found = tuple(Disagreement(id, MISSED, MISSED) for id in shards)
        return {"flaky": ("t", *shards), "notes": ("n", *shards), "disagreements": found}

    rows = [(automatic(id), MISSED) for id in "abc"]
    first = shard_of(scored(*rows, run=facts("a", "c") | {"audited": 2, "seconds": 1.0}), 1, 2)
    second = shard_of(scored(*rows, run=facts("b") | {"audited": 1, "seconds": 2.0}), 2, 2)
    merged = merge(Settings(root=tmp_path), save(tmp_path, second, first)).evidence
    [run] = merged.runs
    assert merged.mutants == tuple(mutant for mutant, _ in rows)
    assert (run.flaky, run.notes, run.audited, run.seconds) == (tuple("tacb"), tuple("nacb"), 3, 3.0)
    assert [found.mutant for found in run.disagreements] == ["a", "b", "c"]


def test_a_shard_leaves_stale_entries_to_merge():
    shard = shard_of(replace(half_caught(), rules=Rules(accepted={"gone": "why"}, stale=("gone",))), 3, 3)
    assert (shard.notes, shard.summary) == ((), "OK: shard 3/3 is empty.")


@pytest.mark.parametrize(("count", "more"), [(11, ""), (12, " and more")])
def test_only_ten_missing_shards_are_listed(tmp_path, count, more):
    listed = ", ".join(f"{number}/{count}" for number in range(2, 12))
    with pytest.raises(UsageError, match=f"^Missing shard {listed}{more}\\. "):
        merge(Settings(root=tmp_path), save(tmp_path, shard_of(half_caught(), 1, count)))


def test_the_first_shard_can_be_missing_too(tmp_path):
    with pytest.raises(UsageError, match=r"^Missing shard 1/2\. "):
        merge(Settings(root=tmp_path), save(tmp_path, shard_of(half_caught(), 2, 2)))


def test_a_shard_may_be_larger_than_a_source_file(tmp_path):
    [file] = save(tmp_path, shard_of(half_caught(), 1, 1))
    file.write_text(file.read_text() + " " * MAX_FILE_BYTES)
    assert merge(Settings(root=tmp_path), [file]) == half_caught()


@pytest.mark.parametrize("text", ["0/2", "3/2", "0/0"])
def test_a_shard_out_of_range_is_refused(text):
    with pytest.raises(UsageError, match="K from 1 to N"):
        parse_shard(text)
