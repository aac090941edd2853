"""Mutants that remove or bypass a statement get the verdicts of a fresh pytest."""

SOURCE = """
    SEEN = []

    def nothing():
        return
        yield

    def lazily(items):
        if not items:
            yield
        SEEN.append(items)

    def local_name(flag):
        if flag:
            import os
        return "os" in local_name.__code__.co_varnames

    def outer(flag):
        if flag:
            def inner(): SEEN.clear(); return flag
            return inner
        for item in SEEN:
            raise ValueError(
                item
            )
"""
TESTS = """
    def test_generators():
        assert list(calc.nothing()) == []
        calc.lazily([1])

    def test_local_name():
        assert calc.local_name(False)

    def test_outer():
        assert calc.outer(False) is None and calc.outer(True)()

    def test_seen():
        list(calc.lazily([]))
        with pytest.raises(ValueError):
            calc.outer(False)
"""


def test_statements_that_act_without_running(situation):
    situation.operators = "flow"
    situation.write(SOURCE, TESTS).agree(
        caught={
            ("yield\n    SEEN", "raise AssertionError\n    SEEN"): ["test_outer", "test_seen"],
            ("import os", "raise AssertionError"): ["test_local_name"],
            ("return inner", "return None"): ["test_outer"],
            ("in SEEN", "in ()"): ["test_seen"],
        },
        missed=[("SEEN.clear()", "pass")],
        spawns=True,  # for the import that is dropped
    )
