"""Stubs keep what a learner needs, and nothing of the solution."""

import ast
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caughtby.commands.learn.combine import combine
from caughtby.commands.learn.stubs import stub
from caughtby.model.errors import UsageError
from caughtby.model.mutant import Mutant, SourceFile
from caughtby.mutants.named.edits import edit_between


def stubbed(text, used=()):
    result = stub(SourceFile("m.py", textwrap.dedent(text)), used)
    compile(result, "m.py", "exec")
    assert "secret" not in result.lower()
    return result


def test_signatures_docstrings_and_constants_stay():
    before = '''\
        """About."""
        import math

        LIMIT = 3  # given


        @decorated
        def area(r: float, *, scale=1) -> float:  # the secret, in short
            # a secret
            """Of a circle.

            Any radius."""
            def secret(): ...
            return secret()
            # a last secret


        class Shape:
            sides: int = 4

            async def grow(self, by): "Bigger."; return secret

            def hook(self):
                """Left to subclasses."""
        '''
    after = '''\
        """About."""
        import math

        LIMIT = 3  # given


        @decorated
        def area(r: float, *, scale=1) -> float:
            """Of a circle.

            Any radius."""
            raise NotImplementedError


        class Shape:
            sides: int = 4

            async def grow(self, by):
                "Bigger."
                raise NotImplementedError

            def hook(self):
                """Left to subclasses."""
        '''
    assert stubbed(before) == textwrap.dedent(after)


def test_private_helpers_go_unless_something_else_needs_them():
    text = """\
        _SECRET_TABLE = [1, 2]
        _DEFAULT = 4
        double = lambda x: secret * x

        # how the secret works
        def _secret_step(x, table=_SECRET_TABLE):
            '''Secret.'''
            return x

        def _tested(x):
            return secret

        class _Secret:
            pass

        class Only:
            def _secret(self):
                return 1

        def run(x=_DEFAULT):
            return _secret_step(_Secret())
        """
    names = {node.name for node in ast.parse(stubbed(text, {"_tested"})).body if hasattr(node, "name")}
    assert names == {"_tested", "Only", "run"}
    assert "_DEFAULT = 4" in stubbed(text)


def test_markers_decide_what_is_the_solution():
    before = '''\
        def _given(x):
            return x + 1

        def part(x):
            x = _given(x)
            if x:
                # SOLUTION-BEGIN L1
                # secret
                x = secret(x)
                # SOLUTION-END
            return x

        def whole(x):
        #solution-begin L2
            """Kept."""
            return secret
        #solution-end

        # SOLUTION-BEGIN L1
        TABLE = [secret for secret in range(3)]
        print(secret)
        def late(x):
            return secret
        # SOLUTION-END
        '''
    after = '''\
        def _given(x):
            return x + 1

        def part(x):
            x = _given(x)
            if x:
                raise NotImplementedError
            return x

        def whole(x):
            """Kept."""
            raise NotImplementedError

        TABLE = NotImplemented

        def late(x):
            raise NotImplementedError
        '''
    assert stubbed(before) == textwrap.dedent(after)


@pytest.mark.parametrize("marks", [["BEGIN"], ["END"], ["BEGIN", "BEGIN", "END", "END"], ["END", "BEGIN"]])
def test_a_marker_without_its_partner_is_refused(marks):
    text = "def f():\n" + "".join(f"    # SOLUTION-{mark}\n    secret()\n" for mark in marks)
    with pytest.raises(UsageError, match=r"m\.py, line \d: this marker has no partner"):
        stubbed(text)


LINES = [f"line {number}\n" for number in range(12)]
changes = st.dictionaries(st.integers(0, 11), st.integers(0, 2), min_size=1, max_size=3)


@given(changes, changes)
def test_two_mistakes_combine_unless_they_change_one_line(first, second):
    def changed(counts):
        return "".join(f"new {at}\n" * counts[at] if at in counts else line for at, line in enumerate(LINES))

    file = SourceFile("m.txt", "".join(LINES))
    both = combine([Mutant(id="", edits=(edit_between(file, changed(one)),)) for one in (first, second)])
    if first.keys() & second.keys():
        assert both is None
    else:
        assert [edit.mutated for edit in both] == [changed(first | second)]
