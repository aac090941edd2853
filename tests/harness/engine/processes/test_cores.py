import os

import pytest

from caughtby.engine.processes.cores import cores


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        pytest.param("0::/", {"cpu.max": "200 100"}, 2, id="v2"),
        pytest.param("0::/", {"cpu.max": "max 100"}, 8, id="v2 max"),
        pytest.param("0::/", {"cpu.max": "10 100"}, 1, id="rounded up"),
        pytest.param("0::/", {"cpu.max": "900 100"}, 8, id="more than there are"),
        pytest.param("0::/a/b", {"a/b/cpu.max": "max 100", "a/cpu.max": "300 100"}, 3, id="outer quota"),
        pytest.param("0::/a/b", {"a/b/cpu.max": "200 100", "a/cpu.max": "300 100"}, 2, id="inner quota"),
        pytest.param("0::/a:b", {"a:b/cpu.max": "200 100", "c/cpu.max": "100 100"}, 2, id="not a sibling's"),
        pytest.param("3:cpu,cpuacct:/a", version_1("cpu,cpuacct/a", 250), 3, id="v1"),
        pytest.param("3:cpu:/", version_1("cpu", -1), 8, id="v1 no limit"),
        pytest.param("4:memory:/\n3:cpu:/docker/a\n0::/", version_1("cpu", 200), 2, id="v1 in a container"),
        pytest.param("3:cpuset:/", version_1("cpuset", 200), 8, id="another controller"),
    ],
)
def test_the_tightest_quota_counts(tmp_path, membership, files, expected):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cores(tmp_path / "membership", tmp_path) == expected


@pytest.mark.parametrize(("count", "expected"), [(5, 5), (None, 1)])
def test_without_cgroups_or_affinity_every_core_counts(tmp_path, monkeypatch, count, expected):
    monkeypatch.delattr(os, "sched_getaffinity")
    monkeypatch.setattr(os, "cpu_count", lambda: count)
    assert cores(tmp_path / "absent", tmp_path) == expected
