import pytest

SOURCE = "def label(n):\n    return 'many' if n>1 else 'one'\n"
TESTS = """
    import pytest
    from words import label

    @pytest.mark.parametrize("n", [0, 1])
    def test_one(n):
        assert label(n) == "one"

    def test_both():
        assert label(1) != label(2)

    def test_many():
        assert label(2) == "many"
    """


@pytest.fixture
def words(project):
    settings = '[tool.caughtby]\nsource = ["words.py"]\njobs = 1\n'
    return project.write({"pyproject.toml": settings, "words.py": SOURCE, "test_words.py": TESTS})


def saved(project, name="m"):
    return (project.root / f"mutants/{name}.patch").read_bytes().decode()


@pytest.mark.parametrize(
    "today",
    ["import os\n\n\n" + SOURCE.replace(":\n", ":  # why\n"), SOURCE.replace("'", '"').replace(">", " > ")],
)
def test_a_refreshed_patch_is_one_that_git_applies(words, today):
    headers = "title:  As typed\nX-Reviewed: yes\n\nSome words."
    words.patch("m", "words.py", ">", ">=", headers).write({"words.py": today})
    assert words.run("refresh").stdout.endswith("OK: 1 of 1 mutant updated.\n")
    assert saved(words).startswith(f"{headers}\n\n--- ")
    assert words.run("refresh").stdout == "OK: 0 of 1 mutant updated.\n"
    words.git("apply", "mutants/m.patch")
    assert (words.root / "words.py").read_text() == today.replace(">", ">=")


def test_a_patch_that_has_no_place_is_left_and_the_others_are_done(words):
    words.patch("m", "words.py", ">", ">=")
    words.write({"words.py": SOURCE.replace("n>1", "abs(n)>1")}).patch("other", "words.py", ">", "<")
    before = saved(words)
    done = words.write({"words.py": "X = 1\n" + SOURCE.replace("n>1", "abs(n)>1")}).run("refresh")
    assert done.returncode == 1
    assert "nearest place is words.py:2" in " ".join(done.stdout.split())
    assert saved(words) == before and " X = 1\n" in saved(words, "other")


def test_claims_become_what_was_measured(words):
    words.patch("m", "words.py", ">", ">=", "Caught by: test_many,\n  test_one[1]\nNote: kept")
    words.patch("missed", "words.py", "n>1", "n>1.5", "Caught-by: test_many")
    missed = saved(words, "missed")
    words.write({"mutants/m.patch": (saved(words) + "Caught-by: test_gone\n").replace("\n", "\r\n").encode()})
    done = words.run("refresh", "--claims")
    assert done.returncode == 1 and "missed: every test passes" in done.stdout
    assert saved(words).startswith("Caught-by: test_one[1], test_both\r\nNote: kept\r\n\r\n--- ")
    assert saved(words, "missed") == missed
    assert words.run("check", "m").returncode == 0
