<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="7" failures="4" errors="1" time="0.000">
  <testsuite name="caughtby score" tests="7" failures="4" errors="1" time="0.000" skipped="2">
    <testcase classname="calc.py" name="killed" file="calc.py" line="2" time="0.000">
      <failure message="the audit disagrees: caught (tests/test_calc.py::test_add, tests/test_calc.py::test_law) here, but missed by a fresh pytest.">killed: the audit disagrees: caught (tests/test_calc.py::test_add, tests/test_calc.py::test_law) here, but missed by a fresh pytest. Use --isolation spawn for now, and please report this.
calc.py:2
- return a + b
+ return a - b</failure>
    </testcase>
    <testcase classname="calc.py" name="known" file="calc.py" line="6" time="0.000">
      <skipped message="missed, and known in the baseline" />
    </testcase>
    <testcase classname="shop/prices.py" name="new" file="shop/prices.py" line="4" time="0.000">
      <failure message="a new survivor, not in known.toml.">new: a new survivor, not in known.toml. Add a test that fails on it, or record it with --update-baseline.
shop/prices.py:4
- if n and n &gt; 1:
+ if n and n &gt;= 1:</failure>
    </testcase>
    <testcase classname="a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/b.py" name="far" file="a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/b.py" line="2" time="0.000">
      <failure message="a new survivor, not in known.toml.">far: a new survivor, not in known.toml. Add a test that fails on it, or record it with --update-baseline.
a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/b.py:2
+ x0 = 0
+ x1 = 0
+ x2 = 0
+ x3 = 0
+ x4 = 0
+ x5 = 0
+ x6 = 0
+ x7 = 0
+ x8 = 0
+ x9 = 0
+ x10 = 0
+ x11 = 0
+ x12 = 0
+</failure>
    </testcase>
    <testcase classname="calc.py" name="same" file="calc.py" line="2" time="0.000">
      <skipped message="ignored: both branches return 1" />
    </testcase>
    <testcase classname="calc.py" name="lost" file="calc.py" line="2" time="0.000">
      <error message="undecided: the tests gave no answer.">lost: undecided: the tests gave no answer. Run again, or try --isolation spawn.
calc.py:2
- return a + b
+ return a - b</error>
    </testcase>
    <testcase classname="caughtby" name="gate" time="0">
      <failure message="FAILED: score 25.0% in the lines changed since main (1 of 4 caught, 2 missed, 1 unreached, 1 undecided, 1 ignored); 2 new survivors; needs 90.5%.">The score, 25.0%, is below the required 90.5%. Add tests for the survivors; `caughtby explain ID` looks for one.</failure>
    </testcase>
  </testsuite>
</testsuites>
