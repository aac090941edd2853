import pytest
from hypothesis import given
from hypothesis import strategies as st

from caughtby.worker.plugins.names import stable_names


@pytest.mark.parametrize(
    ("ids", "known", "names"),
    [
        pytest.param(["a", "b", "a", "a"], [], ["a", "b", "a (2)", "a (3)"], id="repeats"),
        pytest.param(["a[2]", "a[1]"], ["a[1]", "a[2]"], ["a[2]", "a[1]"], id="reordered"),
        pytest.param(
            ["a[8]", "a[2]", "a[9]"], ["a[1]", "a[2]", "a[3]"], ["a[1]", "a[2]", "a[3]"], id="renamed"
        ),
        pytest.param(["a[2]", "a[2]"], ["a[1]", "a[2]"], ["a[2]", "a[1]"], id="now a repeat"),
        pytest.param(["a[8]", "a[9]"], ["a[1]"], ["a[8]", "a[9]"], id="more cases"),
        pytest.param(["a[8]", "b[8]"], ["a[1]", "a[2]", "b[1]"], ["a[8]", "b[1]"], id="fewer cases"),
        pytest.param(["b[1]"], ["a[1]"], ["b[1]"], id="another function"),
        pytest.param(["a[y[1]]"], ["a[x[1]]"], ["a[x[1]]"], id="brackets in a case"),
    ],
)
def test_a_case_gets_its_name_from_the_survey_where_that_is_clear(ids, known, names):
    assert stable_names(ids, known) == names


IDS = st.lists(st.sampled_from([f"{function}[{case}]" for function in "ab" for case in range(4)]))


@given(IDS, IDS)
def test_names_are_distinct_and_stay_with_their_function(surveyed, ids):
    known = stable_names(surveyed, [])
    names = stable_names(ids, known)
    assert len(set(names)) == len(ids)
    assert [name[0] for name in names] == [id[0] for id in ids]
    assert stable_names(surveyed, known) == known
