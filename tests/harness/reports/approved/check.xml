<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="9" failures="4" errors="2" time="0.000">
  <testsuite name="caughtby check" tests="9" failures="4" errors="2" time="0.000" skipped="1">
    <testcase classname="calc.py" name="s01-minus" file="calc.py" line="2" time="0.000">
      <system-out>caught by 1 test
tests/test_calc.py::test_add: assertion</system-out>
    </testcase>
    <testcase classname="calc.py" name="s02-crash" file="calc.py" line="2" time="0.000">
      <failure message="false claim: test_add does not catch it.">s02-crash: false claim: test_add does not catch it. Strengthen the test, or correct the claim in mutants/s02-crash.patch.
calc.py:2
- return a + b
+ return a - b</failure>
    </testcase>
    <testcase classname="calc.py" name="s03-hang" file="calc.py" line="2" time="0.000">
      <system-out>caught by timeout
tests/test_calc.py::test_law: timeout</system-out>
    </testcase>
    <testcase classname="calc.py" name="s04-missed" file="calc.py" line="6" time="0.000">
      <failure message="missed: every test passes with this mistake.">s04-missed: missed: every test passes with this mistake. Add a test that fails on it; `caughtby explain s04-missed` looks for one.
calc.py:6
- return n // 2
+ return n // 3</failure>
    </testcase>
    <testcase classname="calc.py" name="s05-unreached" file="calc.py" line="2" time="0.000">
      <failure message="unreached: no test runs the code that it changes.">s05-unreached: unreached: no test runs the code that it changes. Add a test that does.
calc.py:2
- return a + b
+ return a - b</failure>
    </testcase>
    <testcase classname="mutants/s06-broken.patch" name="s06-broken" file="mutants/s06-broken.patch" line="1" time="0.000">
      <error message="broken: It does not apply.">s06-broken: broken: It does not apply. Correct mutants/s06-broken.patch; if the source has changed, try `caughtby refresh`.
mutants/s06-broken.patch:1</error>
    </testcase>
    <testcase classname="calc.py" name="s07-undecided" file="calc.py" line="2" time="0.000">
      <error message="undecided: pytest died.">s07-undecided: undecided: pytest died. Run again, or try --isolation spawn.
calc.py:2
- return a + b
+ return a - b</error>
    </testcase>
    <testcase classname="calc.py" name="s08-skipped" file="calc.py" line="2" time="0.000">
      <skipped message="ignored: not Python" />
    </testcase>
    <testcase classname="caughtby" name="gate" time="0">
      <failure message="FAILED: 3 of 8 mutants caught, 1 missed, 1 unreached, 1 broken, 1 undecided, 1 ignored; 5 problems." />
    </testcase>
  </testsuite>
</testsuites>
