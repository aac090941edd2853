"""What one fork of a process that has imported the project could leave for the next."""

import sys

import pytest

from tests.harness.engine.verdicts.hosts import LEVELS, run_on

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

# What the import makes, how the first mutant spoils it, and how the second one tells.
MADE_ON_IMPORT = {
    "shared_memory": ("mmap.mmap(-1, 1)", "kept[0] = 1", "kept[0] == 0"),
    "semaphore": ("multiprocessing.Event()", "kept.set()", "not kept.is_set()"),
    "kernel_object": (
        "os.eventfd(0)",
        "os.eventfd_write(kept, 1)",
        "not select.select([kept], [], [], 0)[0]",
    ),
    "open_file": (
        "tempfile.NamedTemporaryFile()",
        "os.write(kept.fileno(), b'x')",
        "not os.stat(kept.name)[6]",
    ),
    "open_file_with_no_name": (
        "tempfile.TemporaryFile().detach(); kept.write(b'a')",
        "os.pwrite(kept.fileno(), b'b', 0)",
        "os.pread(kept.fileno(), 1, 0) == b'a'",
    ),
    "temporary_folder_made_in_c": (
        "tempfile.gettempdir() + '/kept'",
        "mkdir(kept)",
        "not os.path.exists(kept)",
    ),
    "project_file_emptied_in_c": (
        "'data'; open(kept).close()",
        "libc.creat(b'data', 0)",
        "open(kept).read()",
    ),
    "project_folder_made_in_c": ("'kept'", "mkdir(kept)", "not os.path.exists(kept)"),
}


@pytest.mark.parametrize("thing", MADE_ON_IMPORT)
def test_thing_that_a_mutant_spoils(situation, thing):
    make, spoil, is_unspoilt = MADE_ON_IMPORT[thing]
    situation.write(
        tests=f"""
        import ctypes, mmap, multiprocessing, os, select, tempfile
        libc = ctypes.CDLL(None)
        kept = {make}

        def mkdir(path):
            libc.mkdir(path.encode(), 0o700)

        def test_high():
            assert calc.high() == 21 or {is_unspoilt}

        def test_low():
            if calc.low() != 11:
                {spoil}
                assert False
        """,
        files={"data": "kept"},
    ).agree()


@pytest.mark.parametrize("thing", MADE_ON_IMPORT)
def test_thing_that_an_earlier_test_makes_and_a_mutant_spoils(situation, thing):
    make, spoil, is_unspoilt = MADE_ON_IMPORT[thing]
    situation.write(
        tests=f"""
        import ctypes, mmap, multiprocessing, os, select, tempfile
        libc = ctypes.CDLL(None)

        def mkdir(path):
            libc.mkdir(path.encode(), 0o700)

        def test_make():
            global kept
            kept = {make}

        def test_low():
            if calc.low() != 11:
                {spoil}
                assert False

        def test_high():
            assert calc.high() == 21 or {is_unspoilt}
        """,
        files={"data": "kept"},
    )
    assert situation.statuses("score") == ["Killed", "Survived"]


@pytest.mark.parametrize("level", LEVELS)
def test_file_that_a_mutant_leaves_is_gone_for_the_next(situation, level):
    run_on(situation, level)
    situation.write(
        tests="""
        import os

        def test_low():
            if calc.low() != 11:
                os.makedirs("folder/left", exist_ok=True)
                assert False

        def test_high(tmp_path):
            (tmp_path / "file").touch()
            assert calc.high() == 21 or not os.path.exists("folder/left")
        """,
        files={"folder/file": ""},
    )
    low, high = situation.judge("score").values()
    assert (low.status, low.route, high.status, high.route) == ("Killed", "swap", "Survived", "shared")


@pytest.mark.parametrize("command", ["check", "score"])
@pytest.mark.parametrize("seconds", [0, 0.04], ids=["quick", "slow"])
def test_token_that_is_made_on_import_and_expires(situation, command, seconds):
    """The clock is a file, which the second mutant moves on. A fresh pytest runs test_token before that."""
    situation.write(
        "def first():\n    return 11\n\ndef second():\n    return 21\n\ndef third():\n    return 31\n",
        f"""
        import os, time

        CLOCK = os.environ["OUTSIDE"] + "/clock"
        ISSUED = os.path.getsize(CLOCK)

        def test_token():
            time.sleep({seconds})
            assert (calc.first(), os.path.getsize(CLOCK), calc.third() > 0) == (11, ISSUED, True)

        def test_wait():
            if calc.second() != 21:
                os.truncate(CLOCK, ISSUED + 1)
                assert False

        def test_ballast():
            time.sleep(0.025)
        """,
    ).name(11, 21, 31)
    (situation.outside / "clock").touch()
    assert situation.statuses(command, f"--writable={situation.outside}") == ["Killed", "Killed", "Survived"]
    assert "laky" not in situation.output
