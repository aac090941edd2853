"""Made-up results that only the page's tests need."""

from caughtby.model.mutant import SourceFile
from tests.harness.results import MISSED, UNREACHED, automatic, case, caught, checked, edit, named, scored

SHOP = SourceFile(
    "shop/prices_and_discounts.py",
    "# filler\n" * 300
    + "def total(items):\n    if not items:\n        log(items)\n    return sum(\n        items,\n    )\n"
    + "def unused(n):\n"
    + "".join(f"    n += {number}00\n" for number in range(1, 14)),
)


def shop():
    """A failing `score` of two files, with each shape of survivor and a function that no test calls."""

    def mutant(name, old, new):
        return automatic(f"{SHOP.path}:{name}", edit(old, new, SHOP))

    return scored(
        (automatic("calc.py:add:aaaaaa"), caught("test_add")),
        (automatic("calc.py:half:bbbbbb", edit("// 2", "// 3")), MISSED),
        (mutant("total:cccccc", "not ", ""), MISSED),
        (mutant("total:dddddd", "        log(items)\n", ""), MISSED),
        (mutant("total:eeeeee", "sum(\n        items,\n    )", "None"), MISSED),
        *((mutant(f"unused:{n:06}", f"+= {n}00", f"-= {n}00"), UNREACHED) for n in range(1, 14)),
        fail_under=90,
    )


def wide_matrix():
    names = [f"test_number_{number}_has_a_rather_long_name" for number in range(60)]
    rows = [
        (
            named(f"s{n:02}", title=f"Mistake {n}, told in a good many words to fill the column"),
            caught(*names[n % 9 :: 9]),
        )
        for n in range(72)
    ]
    return checked([case(name, "unit") for name in names], *rows)
