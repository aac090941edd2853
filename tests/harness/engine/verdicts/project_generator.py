"""Makes small random projects whose tests hand each other state.

A slot is a place that holds a number. A feature is a few functions that use a slot. A test is a few calls of
those functions, or direct uses of a slot, each with a strong, weak or absent assertion. Any feature can get
any slot, and features share slots, so tests come to need, fail and mask each other without being told to.

No mutant can loop, delete a file or choose a path: the library makes all paths, and it is never mutated.
"""

import random
import re
from dataclasses import dataclass, field
from textwrap import dedent, indent

LIBRARY = """
import os, re, subprocess, sys, tempfile
from pathlib import Path

options = {}

def _closure():
    values = {}
    return values.setdefault, values.__setitem__

recall, remember = _closure()

class File:
    def __init__(self, folder, name, default):
        self.path, self.default = Path(folder, re.sub(r"\\W", "_", name) + ".state"), default

    @property
    def value(self):
        return eval(self.path.read_text()) if self.path.exists() else self.default

    @value.setter
    def value(self, value):
        self.path.write_text(repr(value))

def project_file(name, default):
    return File(os.getcwd(), name, default)

def temp_file(name, default):
    return File(tempfile.gettempdir(), name, default)

def in_subprocess(expression):
    code = f"import os, app; print(repr({expression}))"
    return eval(subprocess.run([sys.executable, "-S", "-c", code], capture_output=True, check=True).stdout)
"""
IMPORTS = "import csv, decimal, functools, logging, os\nimport library\n"
FIXED = "  # pragma: no mutate"


@dataclass
class Slot:
    """Templates: `#` is the slot's number, `@` the way to the source module, and `{}` the new value."""

    setup: str
    get: str
    put: str = ""  # by default, an assignment to `get`


SLOTS = {
    "global": Slot("level# = 20", "@level#"),
    "class attribute": Slot("class Config#:\n    level = 20", "@Config#.level"),
    "list": Slot("levels# = [20]", "@levels#[-1]", "@levels#.append({})"),
    "library dict": Slot(f"library.options[#] = 20{FIXED}", "library.options[@KEY#]"),
    "library closure": Slot(
        "DEFAULT# = 20", "library.recall(@KEY#, @DEFAULT#)", "library.remember(@KEY#, {})"
    ),
    "decimal context": Slot("", "decimal.getcontext().prec"),
    "C library": Slot("", "csv.field_size_limit()", "csv.field_size_limit({})"),
    "logger": Slot(f"log# = logging.getLogger('app#'){FIXED}", "@log#.level", "@log#.setLevel({})"),
    "variable": Slot(
        f"NAME# = 'LEVEL#'{FIXED}\nos.environ.setdefault(NAME#, '20'){FIXED}",
        "int(os.environ[@NAME#])",
        "os.environ[@NAME#] = str({})",
    ),
    "project file": Slot(f"file# = library.project_file('level#', 20){FIXED}", "@file#.value"),
    "temp file": Slot(f"file# = library.temp_file('level#', 20){FIXED}", "@file#.value"),
}

# `$` is the feature's number, GET reads the slot, and a line that starts with PUT, ADD or SUB changes it.
# Each comes with the calls that tests make, in their natural order. N is a small number.
FEATURES = {
    "writer and reader": (
        """
        def write$(n):
            PUT n + 10

        def read$():
            return GET * 2
        """,
        ["write$(N)", "read$()"],
    ),
    "restores the old value": (
        """
        def within$(n):
            old = GET
            PUT n
            try:
                return GET + 1
            finally:
                PUT old
        """,
        ["within$(1N)"],
    ),
    "restores a constant": (
        """
        def briefly$(n):
            try:
                PUT n
                return GET
            finally:
                PUT 20
        """,
        ["briefly$(1N)"],
    ),
    "pair in one function": (
        """
        def nested$(n):
            ADD 1
            result = n * 2
            SUB 1
            return result
        """,
        ["nested$(N)"],
    ),
    "pair in two functions": (
        """
        def enter$():
            ADD 1

        def leave$():
            SUB 1
        """,
        ["enter$()", "leave$()"],
    ),
    "one hides another": (
        """
        def outer$(n):
            if n > 2:
                inner$()

        def inner$():
            ADD 2
        """,
        ["outer$(3)", "outer$(N)"],
    ),
    "one overwrites another": (
        """
        def dirty$():
            PUT 15

        def tidy$(really=True):
            if really:
                PUT 20
        """,
        ["dirty$()", "tidy$()"],
    ),
    "hand-made memo": (
        """
        memo$ = {}

        def compute$(n):
            return n + 7

        def memoized$(n):
            if n not in memo$:
                memo$[n] = compute$(n)
            return memo$[n]
        """,
        ["memoized$(2)", "memoized$(2)", "memoized$(N)"],
    ),
    "functools cache": (
        """
        def weight$(n):
            return n * 3

        @functools.cache
        def cached$(n):
            return weight$(n) + GET
        """,
        ["cached$(2)", "cached$(2)", "cached$.cache_clear()"],
    ),
    "memo that a test can fill": (
        """
        known$ = {}

        def teach$(n):
            known$[n] = n + 4

        def look_up$(n):
            return known$[n] if n in known$ else n + 4
        """,
        ["teach$(2)", "look_up$(2)"],
    ),
    "lazy singleton": (
        """
        only$ = None

        class Service$:
            def __init__(self):
                self.size = GET + 5

        def service$():
            global only$
            if only$ is None:
                only$ = Service$()
            return only$
        """,
        ["service$().size", "service$().size"],
    ),
    "shared key": (
        """
        table$ = {}

        def key$(n):
            return n + 100

        def store$(n):
            table$[key$(n)] = GET

        def fetch$(n):
            return table$.get(key$(n))
        """,
        ["store$(2)", "fetch$(2)"],
    ),
    "constant that a test sets again": (
        """
        LIMIT$ = 8

        def configure$():
            global LIMIT$
            LIMIT$ = 8

        def allowed$(n):
            return LIMIT$ - n
        """,
        ["configure$()", "allowed$(N)", "LIMIT$"],
    ),
    "runs on import and again": (
        """
        def start$(n):
            PUT n + 10

        start$(3)
        """,
        ["start$(3)"],
    ),
    "table built on import": (
        """
        def entry$(n):
            return n * 5

        ENTRIES$ = [entry$(2)]

        def rebuild$():
            ENTRIES$[:] = [10]
        """,
        ["rebuild$()", "ENTRIES$[0]", "entry$(N)"],
    ),
    "threshold": (
        """
        def above$(n):
            if n > 2 and GET >= 20:
                PUT n + 17
            return n == 1 or n in (3, 4)
        """,
        ["above$(N)", "above$(N)", "above$(N)"],
    ),
    "only the first call counts": (
        """
        seen$ = []

        def once$(n):
            if not seen$:
                PUT n + 10
            seen$.append(n)
            return n
        """,
        ["once$(N)", "once$(N)"],
    ),
}

# What can make an assertion lenient without any change to the code.
SWITCHES = [
    "'LENIENT' in os.environ",
    "os.path.exists('data/lenient.txt')",
    "len(os.listdir('data')) > 1",
    "library.in_subprocess('len(os.listdir(\"data\"))') > 1",
    "library.in_subprocess('\"LENIENT\" in os.environ')",
]
ASSERTIONS = {
    "assert {call} == {value}": 8,
    "{call}": 7,
    "assert ({call} is None) == ({value} is None)": 2,
    "assert ({call} or 0) >= ({value} or 0)": 2,
    "with contextlib.suppress(Exception): {call}": 1,
    "assert {call} == {value} or {switch}": 3,
}


@dataclass
class Step:
    code: str
    assertion: str  # a template; empty if the code is a statement
    switch: str = ""
    value: str = "None"  # what the unmutated code gave


@dataclass
class Case:
    """One test."""

    name: str
    file: int
    steps: list[Step]
    fixtures: list[str] = field(default_factory=list)


class GeneratedProject:
    def __init__(self, rng: random.Random):
        self.rng = rng
        self.slots = [
            self._slot(kind, n) for n, kind in enumerate(rng.sample(list(SLOTS), rng.randint(1, 2)))
        ]
        self.source, self.stories = IMPORTS, []
        for number, slot in enumerate(self.slots):
            self.source += f"\nKEY{number} = {number}{FIXED}\n{slot.setup}\n"
        for number, kind in enumerate(rng.choices(list(FEATURES), k=rng.randint(3, 4))):
            self._add_feature(number, *FEATURES[kind])
        self.file_count = rng.randint(2, 3)
        self.fixtures = {f"shared{number}": self._fixture(number) for number in range(rng.randint(0, 2))}
        self.on_import = {file: self._call() for file in range(self.file_count) if rng.random() < 0.15}
        self.cases, self.names = [], (f"test_{number}" for number in range(1000))
        self._add_cases(rng.randint(5, 15))
        self.lenient_file, self.lenient_variable = rng.random() < 0.5, rng.random() < 0.5
        self.slow = rng.random() < 0.8  # an engine may treat a very quick suite in a simpler way

    @staticmethod
    def _slot(kind, number):
        slot = SLOTS[kind]
        parts = (slot.setup, slot.get, slot.put)
        return Slot(*(re.sub(r"#(?! pragma)", str(number), part) for part in parts))

    def _add_feature(self, number, template, calls):
        slot = self.rng.choice(self.slots)

        def change(match):
            verb, value = match.groups()
            sign = {"PUT": "", "ADD": "+", "SUB": "-"}[verb]
            if slot.put:
                return slot.put.format(f"GET {sign} {value}" if sign else value)
            return f"GET {sign}= {value}"

        text = re.sub(r"(PUT|ADD|SUB) (.*)", change, dedent(template)).replace("GET", slot.get)
        text = re.sub(r"@(?!functools)", "", text).replace("$", str(number))
        if re.fullmatch(r"@\w+", slot.get):
            text = re.sub(r"(?m)^def .*\n", rf"\g<0>    global {slot.get[1:]}\n", text)
        self.source += text
        story = [f"app.{call}".replace("$", str(number)) for call in calls]
        self.stories.append([*story, slot.get.replace("@", "app.")])

    def _numbered(self, call):
        return re.sub(r"N(?=\))", lambda _: str(self.rng.randint(1, 4)), call)

    def _call(self):
        return self._numbered(self.rng.choice(self.rng.choice(self.stories)))

    def _fixture(self, number):
        scope = self.rng.choice(["function", "module", "module", "session", "session"])
        autouse = self.rng.random() < 0.2
        teardown = f"    {self._call()}\n" if self.rng.random() < 0.5 else ""
        return (
            f"\n@pytest.fixture(scope={scope!r}, autouse={autouse})\n"
            f"def shared{number}():\n    yield {self._call()}\n{teardown}"
        )

    def _step(self, code):
        [assertion] = self.rng.choices(list(ASSERTIONS), list(ASSERTIONS.values()))
        [switch] = self.rng.choices(SWITCHES, [3, 3, 3, 1, 1])
        return Step(code, assertion, switch)

    def _extra_step(self):
        chance = self.rng.random()
        if chance < 0.2:
            slot = self.rng.choice(self.slots)
            return Step((slot.put or f"{slot.get} = {{}}").format(20).replace("@", "app."), "")
        if chance < 0.27 and "library" not in (call := self._call()) and call.startswith("app."):
            return self._step(f"library.in_subprocess({call!r})")
        return self._step(self._call())

    def _case(self, steps, file):
        case = Case(next(self.names), file, steps)
        if self.fixtures and self.rng.random() < 0.3:
            case.fixtures.append(self.rng.choice(list(self.fixtures)))
            steps.append(self._step(case.fixtures[0]))
        return case

    def _add_cases(self, count):
        """Interleave the features' calls, add others, and cut the whole into tests."""
        waiting, steps = [list(story) for story in self.stories], []
        while waiting:
            story = self.rng.choice(waiting)
            for _ in range(min(len(story), self.rng.randint(1, 3))):
                steps.append(self._step(self._numbered(story.pop(0))))
            waiting = [story for story in waiting if story]
        for _ in range(max(count - len(steps), self.rng.randint(1, 5))):
            steps.insert(self.rng.randint(0, len(steps)), self._extra_step())
        cuts = [0, *sorted(self.rng.sample(range(1, len(steps)), count - 1)), len(steps)]
        for index in range(count):
            self.cases.append(
                self._case(steps[cuts[index] : cuts[index + 1]], index * self.file_count // count)
            )

    def steps(self):
        return [step for case in self.cases for step in case.steps]

    def variables(self):
        return {"LENIENT": "1"} if self.lenient_variable else {}

    def files(self, *, recording=False):
        """If `recording`, the tests assert nothing, and append the value of each step to `recorded`."""
        header = f"{IMPORTS}import contextlib, time\nimport pytest\nimport app\n"
        files = {
            "pyproject.toml": '[tool.caughtby]\nsource = ["app.py"]\n',
            "app.py": self.source,
            "conftest.py": header + "".join(self.fixtures.values()),
            "data/always.txt": "",
        }
        if self.lenient_file:
            files["data/lenient.txt"] = ""
        for file in range(self.file_count):
            files[f"test_{file}.py"] = f"{header}{self.on_import.get(file, '')}\n"
        for case in self.cases:
            body = "".join(f"{self._line(step, recording)}\n" for step in case.steps)
            signature = f"{case.name}({', '.join(case.fixtures)})"
            files[f"test_{case.file}.py"] += f"\ndef {signature}:\n{indent(body, '    ')}"
        if self.slow:  # last, or the forks would simply run the rest of the suite
            files[f"test_{self.file_count - 1}.py"] += "\ndef test_slow():\n    time.sleep(0.025)\n"
        return files

    @staticmethod
    def _line(step, recording):
        if not step.assertion:
            return step.code
        if recording:
            return f"with open('recorded', 'a') as file: print(repr({step.code}), file=file)"
        return step.assertion.format(call=step.code, value=step.value, switch=step.switch)

    def expect(self, values):
        for step, value in zip((step for step in self.steps() if step.assertion), values, strict=True):
            step.value = value

    def edit(self):
        """Make a random edit. Returns its name, and whether the expected values are to be recorded again."""
        rng = self.rng
        kind = rng.choice(
            ["source", "careless source", "assertions", "new test", "lost test", "file", "variable"]
        )
        if kind.endswith("source"):
            numbers = list(re.finditer(r"(?m)(?<= )\d+$", self.source))
            if not numbers:
                return self.edit()
            number = rng.choice(numbers)
            self.source = f"{self.source[: number.start()]}{int(number[0]) + 1}{self.source[number.end() :]}"
        elif kind == "assertions":
            for step in self.steps():
                if step.assertion and rng.random() < 0.4:
                    step.assertion = self._step(step.code).assertion
        elif kind == "new test":
            index = rng.randrange(len(self.cases))
            self.cases.insert(index, self._case([self._extra_step()], self.cases[index].file))
        elif kind == "lost test":
            self.cases.pop(rng.randrange(len(self.cases)))
        elif kind == "file":
            self.lenient_file = not self.lenient_file
        else:
            self.lenient_variable = not self.lenient_variable
        return kind, kind in ("source", "new test", "lost test")
