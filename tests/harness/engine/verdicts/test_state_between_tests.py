"""What one test leaves for another, and what changes between two runs."""

import os
import shutil
from dataclasses import dataclass

import pytest

from tests.harness.engine.verdicts.hosts import by_function, commit, enclose, functions

# A mutant that most of the later tests reach gets all of them, which would hide the faults of shortcuts.
SLOW_TEST = {"test_z_slow.py": "import time\n\ndef test_slow():\n    time.sleep(0.05)\n"}


@dataclass
class Case:
    source: str
    tests: str
    catchers: dict[tuple[str, str], list[str]]  # for some automatic mutants, all the tests that fail


CASES = {
    "unreached_mutant_would_hide_a_survivor_that_leads_to_it": Case(
        """
        def low():
            return 11

        def fallback():
            return 20
        """,
        """
        kept = []

        def test_keeps():
            kept.append(calc.low())

        def test_later():
            assert kept == [11] or calc.fallback() == 21
        """,
        {("11", "12"): ["test_later"]},
    ),
    "what_the_mutant_left_earlier_hides_it": Case(
        """
        STATE = {"mode": 5}  # pragma: no mutate

        def with_mode():
            old = STATE["mode"]  # pragma: no mutate
            try:
                STATE["mode"] = 7  # pragma: no mutate
            finally:
                STATE.update(mode=min(old, 11 - 6))
        """,
        """
        import time
        from unittest import mock

        def test_sets():
            time.sleep(0.005)
            calc.with_mode()

        def test_restores():
            with mock.patch.dict(calc.STATE):
                before = calc.STATE["mode"]
                calc.with_mode()
                assert calc.STATE["mode"] == before
        """,
        {("- 6", "- 7"): []},
    ),
    "setting_of_a_library_is_not_restored": Case(
        """
        from csv import field_size_limit

        def parse():
            old = field_size_limit()
            field_size_limit(3)
            try:
                return "parsed"  # pragma: no mutate
            finally:
                field_size_limit(old + 0)
        """,
        """
        import csv

        def test_parse():
            assert calc.parse() == "parsed"

        def test_later():
            assert csv.field_size_limit() == 131072
        """,
        {("old + 0", "old + 1"): ["test_later"], ("(3)", "(4)"): []},
    ),
    "decimal_trap_stays_on": Case(
        """
        from decimal import Decimal, Inexact, getcontext

        def exact(a, b):
            getcontext().traps[Inexact] = bool(a)  # pragma: no mutate
            try:
                return a / b
            finally:
                getcontext().traps[Inexact] = False
        """,
        """
        from decimal import Decimal

        def test_exact():
            assert calc.exact(Decimal(1), Decimal(4)) == Decimal("0.25")

        def test_later():
            assert Decimal(1) / 3 < 1
        """,
        {("False", "True"): ["test_later"]},
    ),
    "memo_is_filled_by_a_weak_test": Case(
        """
        MEMO = {}

        def price():
            if not MEMO:
                MEMO[price] = 11
            return MEMO[price]
        """,
        """
        def test_weak():
            calc.price()

        def test_later():
            assert calc.price() == 11
        """,
        {("11", "12"): ["test_later"]},
    ),
    "two_mutants_cancel": Case(
        """
        depth = [0]  # pragma: no mutate

        def enter():
            depth[-1] = depth[-1] + 10

        def leave():
            depth[-1] = depth[-1] - 10

        def nested(box):
            box.depth += 20
            box.depth -= 20
        """,
        """
        class Box:
            depth = 0

        def test_enter():
            calc.enter()

        def test_leave():
            calc.leave()

        def test_nested():
            calc.nested(Box)

        def test_later():
            assert (calc.depth, Box.depth) == ([0], 0)
        """,
        {
            ("+ 10", "+ 11"): ["test_later"],
            ("- 10", "- 11"): ["test_later"],
            ("+= 20", "+= 21"): ["test_later"],
            ("-= 20", "-= 21"): ["test_later"],
        },
    ),
    "one_mutant_hides_another": Case(
        """
        log = set()  # pragma: no mutate

        def wanted():
            return True

        def entry():
            return 11

        def tidy():
            return False

        def work():  # pragma: no mutate block
            if wanted():
                log.add(entry())

        def finish():  # pragma: no mutate block
            if tidy():
                log.clear()
        """,
        """
        def test_work():
            calc.work()

        def test_finish():
            calc.finish()

        def test_later():
            assert calc.log <= {11}
        """,
        {("True", "False"): [], ("11", "12"): ["test_later"], ("False", "True"): []},
    ),
    "writer_and_reader_share_a_key": Case(
        """
        table = {}  # pragma: no mutate

        def key():
            return 11

        def value():
            return 21
        """,
        """
        def test_write():
            calc.table[calc.key()] = calc.value()

        def test_read():
            assert calc.table[calc.key()] == 21
        """,
        {("11", "12"): [], ("21", "22"): ["test_read"]},
    ),
    "earlier_test_masks_a_failure": Case(
        """
        LIMIT = 11

        def start():
            return 21

        SIZE = start()  # pragma: no mutate
        overrides = {}  # pragma: no mutate

        def default():
            return 31
        """,
        """
        def test_configure():
            calc.LIMIT, calc.SIZE, calc.overrides["width"] = 11, 21, 0

        def test_limit():
            assert calc.LIMIT == 11

        def test_size():
            assert calc.SIZE == 21

        def test_width():
            assert calc.default() == 31 or "width" in calc.overrides
        """,
        {("11", "12"): [], ("21", "22"): [], ("31", "32"): []},
    ),
    "session_fixture_and_files": Case(
        """
        def shared():
            return 11

        def saved():
            return 21
        """,
        """
        @pytest.fixture(scope="session")
        def value():
            return calc.shared()

        def test_weak(value, tmp_path_factory):
            (tmp_path_factory.getbasetemp() / "saved").write_text(str(calc.saved()))

        def test_fixture(value):
            assert value == 11

        def test_file(tmp_path_factory):
            assert (tmp_path_factory.getbasetemp() / "saved").read_text() == "21"
        """,
        {("11", "12"): ["test_fixture"], ("21", "22"): ["test_file"]},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict_is_that_of_the_whole_suite_in_order(situation, name):
    case = CASES[name]
    situation.write(case.source, case.tests, SLOW_TEST)
    original = (situation.root / "calc.py").read_text()
    for number, edit in enumerate(case.catchers):
        situation.project.patch(f"m{number}", "calc.py", *edit)
    scored, checked = ({m.mutated: m for m in situation.judge(cmd).values()} for cmd in ("score", "check"))
    for edit, catchers in case.catchers.items():
        text, ids = original.replace(*edit), {f"test_calc.py::{catcher}" for catcher in catchers}
        for mutant in (scored[text], checked[text]):
            assert (edit, mutant.status, mutant.killers) == (edit, "Killed" if ids else "Survived", ids)


# Each test is lenient until something changes that no Python code of its own process opens.
LENIENT_TESTS = """
    import os, shutil, subprocess, sys

    def output(*command):
        return subprocess.check_output(command, text=True).strip()

    def test_listed_by_a_subprocess():
        assert calc.listed_by_a_subprocess() == 11 or "b.json" not in output("ls", "cases")

    def test_mode():
        assert calc.mode() == 11 or output("find", "script.sh", "-perm", "-u+x")

    def test_imported_by_a_subprocess():
        strict = output(sys.executable, "-BSc", "import helper; print(helper.STRICT)")
        assert calc.imported_by_a_subprocess() == 11 or strict == "0"

    def test_columns():
        assert calc.columns() == 11 or output("sh", "-c", "echo $COLUMNS") != "33"

    def test_found_by_vars():
        assert calc.found_by_vars() == 11 or "added" not in vars(calc)

    def test_ignored_sibling():
        assert calc.ignored_sibling() == 11 or output("cat", "../ignored/strict") == "0"

    def test_git_tag():
        assert calc.git_tag() == 11 or not output("git", "tag")
"""


def test_any_change_voids_the_stored_verdicts(situation, tmp_path):
    repository, helper = enclose(situation), tmp_path / "library/helper.py"

    def rewrite_with_the_same_size_and_time():
        path = repository / "ignored/strict"
        old = path.stat()
        path.write_text("1")
        os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))

    changes = {
        "listed_by_a_subprocess": lambda: situation.project.write({"cases/b.json": ""}),
        "mode": lambda: (situation.root / "script.sh").chmod(0o644),
        "imported_by_a_subprocess": lambda: helper.write_text("STRICT = 1"),
        "columns": lambda: situation.env.update(COLUMNS="33"),
        "found_by_vars": lambda: situation.edit("calc.py", "def mode", "def added():\n    pass\n\ndef mode"),
        "ignored_sibling": rewrite_with_the_same_size_and_time,
        "git_tag": lambda: situation.project.git("tag", "v1"),
    }
    helper.parent.mkdir()
    helper.write_text("STRICT = 0")
    situation.import_from(helper.parent)
    situation.write(
        functions(*changes), LENIENT_TESTS, {"cases/a.json": "", "script.sh": "", "../ignored/strict": "0"}
    )
    (situation.root / "script.sh").chmod(0o755)
    commit(situation)
    expected = dict.fromkeys(changes, "Survived")
    assert by_function(situation.judge("score")) == expected
    assert all(mutant.cached for mutant in situation.judge("score").values())
    for name, change in changes.items():
        change()
        expected[name] = "Killed"
        mutants = situation.judge("score")
        assert by_function(mutants) == expected, name
        assert not any(mutant.cached for mutant in mutants.values()), name


@pytest.mark.parametrize("command", ["score", "check"])
def test_stored_verdicts_do_not_pass_a_suite_that_now_fails(situation, command):
    tests = """
        import subprocess

        def test_low():
            assert calc.low() == 11 and subprocess.check_output(["ls", "cases"]) == b"a.json\\n"
    """
    situation.write(functions("low"), tests, {"cases/a.json": ""}).name(11)
    assert situation.statuses(command) == ["Killed"]
    done = situation.project.write({"cases/b.json": ""}).run(command)
    assert done.returncode == 3 and "test_low" in done.stderr


def test_cache_that_was_restored_at_another_path_gives_no_stale_verdict(situation, tmp_path):
    assert situation.write().statuses("score") == ["Killed", "Survived"]
    situation.root = situation.project.root = shutil.move(situation.root, tmp_path / "moved")
    situation.edit("test_calc.py", "== 11", ">= 11")
    situation.edit("test_calc.py", "> 0", "== 21")
    assert situation.statuses("score") == ["Survived", "Killed"]
