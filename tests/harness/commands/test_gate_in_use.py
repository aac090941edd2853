"""What a maintainer meets with the gate in place: new code, thresholds by path, and a stopped run."""

import re
import signal

CALC = "def root(x):\n    return x**0.5\n"
TEST = "from calc import root\n\ndef test_root():\n    assert root(9) == 3 and root(0) == 0\n"


def test_new_code_that_no_test_runs_fails_the_gate(project):
    project.write({"calc.py": CALC, "test_calc.py": TEST, ".gitignore": ".caughtby\n"})
    project.git("init", "--initial-branch=main")
    project.git("add", ".")
    project.git("commit", "--message=Start")
    project.write(
        {"calc.py": CALC.replace("\n", '\n    if x < 0:\n        raise ValueError("no root")\n', 1)}
    )
    done = project.run("score", "--since=main", "--fail-under=100")
    assert done.returncode == 1
    assert re.search(r'calc.py:3: unreached .*\n +- raise ValueError\("no root"\)\n +\+ pass', done.stdout)


def test_a_path_has_its_own_threshold_also_in_a_merge(project):
    settings = '[tool.caughtby.fail-under-by-path]\n"./calc.py" = 100\n"extra" = 10\n'
    files = {
        "calc.py": CALC,
        "extra/more.py": "def f(a):\n    return a + 1\n",
        "extra/_version.py": "# @generated\nA = 1",
    }
    project.write(files | {"test_calc.py": TEST, "pyproject.toml": settings})
    done = project.run("score", "--shard=1/1", "--json=../shard.json")
    assert done.returncode == 0
    assert "generated files are not mutated: extra/_version.py" in done.stderr
    assert "extra/more.py:2: no test runs line 2 (3 mutants)" in done.stdout

    done = project.run("merge", "../shard.json")
    assert done.returncode == 1
    assert re.findall(r"The score of .*", done.stdout) == [
        "The score of extra, 0.0%, is below the required 10%."
    ]

    done = project.write({"pyproject.toml": settings.replace("extra", "extar")}).run("score")
    assert done.returncode == 2
    assert "names extar, which is not in" in done.stderr


def test_an_interrupted_run_shows_the_survivors_so_far_and_resumes(project):
    source = "def loose():\n    return 1\n\n\ndef slow():\n    return 7\n"
    test = """
        import calc, time

        def test_a():
            calc.loose()

        def test_b():
            time.sleep(10 * (calc.slow() - 7))
    """
    project.write({"calc.py": source, "test_calc.py": test})
    arguments = ("score", "--operators=number", "--jobs=1", "--verbose")
    project.run(*arguments, "calc.py:loose")
    with project.start(
        *arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        next(line for line in process.stderr if "tests pass in" in line)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate()
    assert process.returncode == 130
    assert "calc.py:2: 1 -> 2 (missed)" in out
    assert "1 of 2 mutants, with 1 survivor so far. The same command will resume" in " ".join(out.split())
