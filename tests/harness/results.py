"""Made-up evidence, so that judging and rendering can be tested without running a mutant."""

from msgspec.structs import replace

from caughtby.judge.claims import judge_check
from caughtby.judge.evidence import NOTHING_RAN, Evidence, Rules, Scope, Shard
from caughtby.judge.gate import judge_score
from caughtby.judge.shards import deal
from caughtby.model.mutant import Edit, Mutant, SourceFile
from caughtby.model.outcome import Case, Failure, Outcome, Run, Verdict

SOURCE = SourceFile("calc.py", "def add(a, b):\n    return a + b\n\n\ndef half(n):\n    return n // 2\n")
HOSTILE = "</script><img src=x onerror=alert(1)> ]]> & | `x` *y* [a](b) \x1b[31m\x00 é"


def edit(old="a + b", new="a - b", file=SOURCE):
    start = file.text.index(old)
    return Edit(file, start, start + len(old), new)


def named(id, *claims, edits=None, **fields):
    edits = (edit(),) if edits is None else edits
    return Mutant(id=id, edits=edits, claims=claims, patch=f"mutants/{id}.patch", **fields)


def automatic(id, change=None):
    return Mutant(id=id, edits=(change or edit(),), operator="arithmetic")


def node(name):
    return name if ".py::" in name else f"tests/test_calc.py::{name}"


def case(name, *kinds, **fields):
    return Case(node(name), path=node(name).partition("::")[0], kinds=kinds, **fields)


def caught(*tests, how="assertion", message="assert 1 == 3"):
    failures = tuple(Failure(node(test), how, message) for test in tests)
    verdict = Verdict.TIMEOUT if how == "timeout" else Verdict.CAUGHT
    return Outcome(verdict, failures, reached_by=tuple(map(node, tests)))


MISSED = Outcome(Verdict.MISSED, reached_by=(node("test_add"),))
UNREACHED = Outcome(Verdict.UNREACHED)


def evidence(command, tests, rows, *, run=None, **scope):
    """Each row is a mutant, then its outcome on each seed."""
    seeds = range(len(rows[0]) - 1 if rows else 1)
    runs = tuple(Run(tuple(tests), {row[0].id: row[1 + seed] for row in rows}, **run or {}) for seed in seeds)
    return Evidence(Scope(command=command, seeds=tuple(seeds), **scope), tuple(row[0] for row in rows), runs)


def checked(tests, *rows, run=None, partial=False, **rules):
    return judge_check(evidence("check", tests, rows, run=run, partial=partial), Rules(**rules))


def scored(*rows, run=None, since="", **rules):
    return judge_score(
        evidence("score", [case("test_add")] if rows else [], rows, run=run, since=since), Rules(**rules)
    )


def every_verdict():
    """A `check` with each verdict, each way of failing, a false claim and a patch of two files."""
    tests = [case("test_add", "unit"), case("test_law", "property"), case("test_idle", "unit")]
    other = edit("1", "2", SourceFile("pkg/limits.py", "LIMIT = 1\n"))
    return checked(
        tests,
        (
            named("s01-minus", "test_add", title="Subtracts", pitfall="10", symptom="too small"),
            caught("test_add"),
        ),
        (named("s02-crash", "test_add", title="Raises", pitfall="2"), caught("test_law", how="crash")),
        (named("s03-hang", edits=(edit(), other), pitfall="2"), caught("test_law", how="timeout")),
        (named("s04-missed", edits=(edit("// 2", "// 3"),)), MISSED),
        (named("s05-unreached"), UNREACHED),
        (named("s06-broken", edits=()), Outcome(Verdict.BROKEN, detail="It does not apply.")),
        (named("s07-undecided"), Outcome(Verdict.UNDECIDED, detail="pytest died")),
        (named("s08-skipped"), Outcome(Verdict.IGNORED, detail="not Python")),
    )


def hostile_check():
    """Markup and control characters in each place that holds users' text."""
    test = f"test_x[{HOSTILE}]"
    source = SourceFile("a<b>&.py", f"x = 1  # {HOSTILE}\n")
    fields = {"title": HOSTILE, "symptom": HOSTILE, "pitfall": HOSTILE, "edits": (edit("1", "2", source),)}
    return checked(
        [case(test, summary=HOSTILE), case("<b>/test_<i>.py::test_x")],
        (named(f"one {HOSTILE}", test, **fields), caught(test, message=HOSTILE)),
        (named("two", HOSTILE, **fields), MISSED),
        run={"notes": (HOSTILE,)},
    )


def large_score(count=7):
    """One file with a mutant on each line; every third survives."""
    lines = [f"value_{number} = compute({number}, 'text') + 1\n" for number in range(count)]
    file, rows, end = SourceFile("big.py", "".join(lines)), [], 0
    for number, line in enumerate(lines):
        end += len(line)
        outcome = caught("test_add") if number % 3 else MISSED
        rows.append((automatic(f"big.py:m{number}", Edit(file, end - 4, end - 3, "-")), outcome))
    return scored(*rows)


def half_caught():
    return scored((automatic("a"), caught("test_add")), (automatic("b"), MISSED), fail_under=60)


def nothing_changed():
    return scored(since="main")


def shard_of(whole, number, count, origin=None):
    shard = Shard(number, count, origin or {"source": "same"})
    mutants = deal(whole.evidence.mutants, shard)
    runs = tuple(
        replace(run, outcomes={mutant.id: run.outcomes[mutant.id] for mutant in mutants})
        if mutants
        else NOTHING_RAN
        for run in whole.evidence.runs
    )
    judge = judge_check if whole.command == "check" else judge_score
    return judge(Evidence(whole.evidence.scope, mutants, runs, shard), whole.rules)


SAMPLES = [every_verdict, hostile_check, large_score, nothing_changed]
