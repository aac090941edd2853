import pytest
from hypothesis import strategies as st

SIMPLE = [
    "x += 7",
    "x = (x * 7) % 31",
    "x = sum(i + 7 for i in range(x % 3))",
    "x = len('é' * 7) + self.__hidden",
    "x -= super().f(7)",
    "x = (lambda n: n + 7)(x)",
]
HEADS = ["if x % 7:", "for _ in range(7 - x % 9):", "with open(__file__, buffering=7):"]


def indented(lines):
    return [f"    {line}" for line in lines]


def compound(blocks):
    return st.one_of(
        st.builds(lambda head, body: [head, *indented(body)], st.sampled_from(HEADS), blocks),
        st.builds(lambda a, b: ["if x > 7:", *indented(a), "elif x > 1:", *indented(b)], blocks, blocks),
        st.builds(
            lambda a, b: ["try:", *indented([*a, "1 / (x % 2)"]), "except Exception:", *indented(b)],
            blocks,
            blocks,
        ),
        st.builds(
            lambda a, b: ["match x % 7:", *indented(["case 0:", *indented(a), "case _:", *indented(b)])],
            blocks,
            blocks,
        ),
        st.lists(blocks, min_size=2, max_size=2).map(lambda parts: parts[0] + parts[1]),
    )


PROGRAMS = st.recursive(st.sampled_from(SIMPLE).map(lambda line: [line]), compound, max_leaves=5).map(
    lambda body: "\n".join(
        [
            '"""Doc."""',
            "from __future__ import annotations",
            "class Base:",
            "    def f(self, x): return x",
            "class C(Base):",
            "    __hidden = 3",
            "    def f(self, x: Unknown, step=7):",
            '        """Doc of f."""',
            *indented(indented([*body, "return x + step"])),
            "",
        ]
    )
)


@pytest.fixture(scope="session")
def programs():
    """A strategy for modules with a method `C.f`, whose body starts at line 9."""
    return PROGRAMS
