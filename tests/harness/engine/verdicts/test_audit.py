"""`--audit`, and the spawn route that it and all these tests rest on."""

import re
import shutil
import subprocess
import sys

import pytest

# Only a forked worker has the zygote in its command line, so a plain pytest really does differ here.
TELLS_ROUTES_APART = """
    import sys

    def test_low():
        assert calc.low() == 11

    def test_high():
        assert calc.high() == 21 or any("zygote" in word for word in sys.orig_argv)
"""


def test_spawn_route_equals_a_copy_an_edit_and_a_plain_pytest(situation, tmp_path):
    situation.write(
        """
        LIMIT = 3

        def clamp(value, floor=0):
            return min(value, LIMIT) or floor  # pragma: no mutate

        def others():
            return 11, 21

        def never_run():
            return 31
        """,
        """
        @pytest.mark.parametrize("value", [3, 4])
        def test_clamp(value):
            assert calc.clamp(value) == 3

        def test_others():
            assert calc.others()[0] == 11
        """,
    )
    scored = list(situation.judge("score", "--isolation", "spawn").values())
    original, failing = (situation.root / "calc.py").read_text(), []
    for index, mutant in enumerate(scored):
        copy = shutil.copytree(situation.root, tmp_path / str(index), ignore=shutil.ignore_patterns(".*"))
        (copy / "calc.py").write_text(mutant.mutated)
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-rf"],
            cwd=copy,
            env=situation.env,
            capture_output=True,
            text=True,
        )
        failing.append(set(re.findall(r"^FAILED (\S+)", done.stdout, re.MULTILINE)))
        assert done.returncode == (mutant.status == "Killed") == bool(failing[-1])
        assert mutant.killers <= failing[-1]
        situation.project.patch(str(index), "calc.py", original, mutant.mutated)
    assert {mutant.status for mutant in scored} == {"Killed", "Survived", "NoCoverage"}
    assert [mutant.killers for mutant in situation.judge("check", "--isolation", "spawn").values()] == failing


@pytest.mark.parametrize(("wanted", "audited"), [("1", 1), ("all", 2), ("9", 2)])
def test_audit_that_agrees(situation, wanted, audited):
    report, done = situation.write().project.report("score", "--audit", wanted)
    assert (done.returncode, report["caughtby"]["audited"], report["caughtby"]["disagreements"]) == (
        0,
        audited,
        0,
    )


@pytest.mark.skipif(sys.platform != "linux", reason="there is only one route elsewhere")
@pytest.mark.parametrize("command", ["check", "score"])
def test_audit_fails_on_a_disagreement_even_from_the_cache(situation, command):
    assert situation.write(tests=TELLS_ROUTES_APART).name(11, 21).statuses(command) == ["Killed", "Survived"]
    report, done = situation.project.report(command, "--audit", "all")
    [problem] = [problem for problem in report["caughtby"]["problems"] if problem["kind"] == "audit"]
    assert done.returncode == 1
    assert problem["mutant"] == report["files"]["calc.py"]["mutants"][1]["id"]
    assert "test_high" in problem["message"]
