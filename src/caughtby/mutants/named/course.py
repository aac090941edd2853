"""The course layout: a manifest beside the patches, marked solutions, and claims and kinds in comments."""

import ast
import os
import re
import tokenize
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from caughtby.model.errors import UsageError
from caughtby.model.mutant import Edit, Mutant
from caughtby.model.outcome import Case
from caughtby.mutants.named.diff import NO_FILE, FileDiff
from caughtby.mutants.named.edits import NOT_PYTHON, edit_between, parse
from caughtby.project.files import read_source, read_text
from caughtby.project.layout import is_test_file, walk
from caughtby.project.settings import Settings

MANIFEST = "manifest.tsv"
SOLUTION_MARKER = re.compile(r"^[ \t]*#[ \t]*SOLUTION-(?:BEGIN|END)\b.*\n?", re.IGNORECASE | re.MULTILINE)
NOT_RUN = "it changes a file that is not Python"

_COLUMNS = ("mid", "unit", "tier", "operator", "line", "required", "public", "private")
_REQUIRED = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_TAG = re.compile(r"#+\s*(KINDS?|CATCHES)\s*:(.*)", re.IGNORECASE)
_MORE_IDS = re.compile(r"#\s+(?:[A-Za-z]{1,3}\d+[\s,;.]*)+")


# --- manifest.tsv


class Row(Struct, frozen=True):
    unit: str  # the file that the patch changes, below the reference root
    title: str
    pitfall: str
    required: bool
    public: str


def read_manifest(file: Path) -> dict[str, Row]:
    """By mutant id, in lower case."""
    columns: Sequence[str] = _COLUMNS
    rows: dict[str, Row] = {}
    for number, line in enumerate(read_text(file).split("\n"), 1):
        cells = [_unquoted(cell.strip()) for cell in line.split("\t")]
        where = f"{file}, line {number}"
        if "mid" in (heading := [cell.lstrip("# ").lower() for cell in cells]) and not rows:
            columns = heading
        elif any(cells) and not cells[0].startswith("#"):
            values = defaultdict(str, zip(columns, cells, strict=False))
            if len(cells) < 2 or not values["mid"] or any(cells[len(columns) :]):
                raise UsageError(f"{where}: give one tab-separated cell for each of {', '.join(columns)}.")
            required = _REQUIRED.get(values["required"].lower() if "required" in columns else "y")
            if required is None:
                raise UsageError(f"{where}: `required` is {values['required']!r}. Write y or n.")
            if values["mid"].lower() in rows:
                raise UsageError(f"{where}: {values['mid']} is listed twice. Remove one row.")
            pitfall = re.fullmatch(r"(?i)pitfall[\s_-]*(.+)", values["operator"])
            rows[values["mid"].lower()] = Row(
                values["unit"], values["private"], pitfall[1] if pitfall else "", required, values["public"]
            )
    return rows


def _unquoted(cell: str) -> str:
    """A spreadsheet puts quotes around a cell and doubles those inside."""
    return cell[1:-1].replace('""', '"').strip() if re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell


def has_manifest(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def foreign_file(diffs: Sequence[FileDiff]) -> str:
    """A course tests its other languages with other tools, so pytest's verdict on them would mean nothing."""
    names = (diff.old_name if diff.new_name == NO_FILE else diff.new_name for diff in diffs)
    return next((name.removeprefix("b/") for name in names if not name.endswith(".py")), "")


def as_course_writes(settings: Settings, edit: Edit) -> tuple[Edit, str]:
    """The edit without the solution markers, and its file's name below the reference root."""
    bare = replace(edit.file, text=SOLUTION_MARKER.sub("", edit.file.text))
    units = _units(settings)
    path = edit.file.path
    names = [unit for unit in sorted(units) if path.endswith(f"/{unit}")]
    names += (path.removeprefix(f"{source}/") for source in settings.source if path.startswith(f"{source}/"))
    return edit_between(bare, SOLUTION_MARKER.sub("", edit.mutated)), [*names, path][0]


def with_manifests(settings: Settings, mutants: Sequence[Mutant]) -> list[Mutant]:
    """A row without a patch is a mutant too, so that a lost file does not go unnoticed."""
    top = settings.root / settings.mutants
    found = {mutant.id.lower(): mutant for mutant in mutants}
    for path, entry in walk(top) if top.is_dir() else ():
        for mid, row in read_manifest(top / path).items() if entry.name == MANIFEST else ():
            id = path.removesuffix(MANIFEST) + mid
            mutant = found.get(id.lower())
            if mutant is None:
                mutant = Mutant(id=id, edits=(), patch=f"{settings.mutants}/{path}")
                if row.unit.endswith(".py") or not row.unit:
                    mutant = replace(mutant, broken=f"The manifest lists it, but there is no {mid}.patch.")
                else:
                    mutant = replace(mutant, ignored=f"{NOT_RUN} ({row.unit})")
            found[id.lower()] = replace(
                mutant,
                title=mutant.title or row.title,
                pitfall=mutant.pitfall or row.pitfall,
                required=row.required,
                public=row.public,
            )
    return list(found.values())


# --- # KIND: and # CATCHES:


class _Tags(Struct):
    kinds: list[str]
    catches: list[tuple[str, int]]  # a mutant's name, and the line that claims it


def with_comment_claims(settings: Settings, mutants: Sequence[Mutant]) -> list[Mutant]:
    """A claim on a mutant that does not exist stands as a broken mutant of that name."""
    found = {mutant.id: mutant for mutant in mutants}
    named = defaultdict(list)
    for id in found:
        leaf = id.lower().rpartition("/")[2]
        for name in {id.lower(), leaf, re.split("[-_]", leaf)[0]}:
            named[name].append(id)
    any_case = _any_case(settings)
    for path in _test_files(settings):
        folders = set(PurePosixPath(path).parts)
        for function, tags in _read_tags(settings.root, path, any_case).items():
            # The tests of a base class run under the names of its subclasses.
            claim = (
                f"{path}::{function}" if re.match(r"Test|[^:]*$", function) else function.rpartition(":")[2]
            )
            for name, line in tags.catches:
                ids = named.get(name.lower(), [])
                ids = [id for id in ids if folders.intersection(id.split("/")[:-1])] or ids
                id = ids[0] if len(ids) == 1 else name
                if id not in found:
                    why = (
                        f"it could be {' or '.join(ids[:3])}"
                        if ids
                        else f"{settings.mutants} has no such patch"
                    )
                    found[id] = Mutant(
                        id=id, edits=(), patch=path, broken=f"{path}:{line} claims it, but {why}."
                    )
                mutant = found[id]
                found[id] = replace(
                    mutant,
                    claims=tuple(dict.fromkeys((*mutant.claims, claim))),
                    comments=(*mutant.comments, (claim, f"{path}:{line}")),
                )
    return list(found.values())


def with_comment_kinds(settings: Settings, cases: Sequence[Case]) -> tuple[Case, ...]:
    paths = {
        case.path for case in cases if case.path.endswith(".py") and (settings.root / case.path).is_file()
    }
    any_case = _any_case(settings)
    tags = {path: _read_tags(settings.root, path, any_case) for path in paths}

    def kinded(case: Case) -> Case:
        found = tags.get(case.path, {}).get(case.id.partition("::")[2].partition("[")[0])
        if not found or not found.kinds:
            return case
        assumed = case.generated and case.kinds == ("property",)  # only for want of a kind
        return replace(case, kinds=tuple(dict.fromkeys((*(() if assumed else case.kinds), *found.kinds))))

    return tuple(map(kinded, cases))


def _any_case(settings: Settings) -> bool:
    """Outside a course, `# catches: the off-by-one` is prose."""
    return bool(_manifests(settings))


def _manifests(settings: Settings) -> list[Path]:
    top = settings.root / settings.mutants
    return [top / MANIFEST] if has_manifest(top) else sorted(top.glob(f"*/{MANIFEST}"))


def _units(settings: Settings) -> set[str]:
    return {row.unit for file in _manifests(settings) for row in read_manifest(file).values()}


def _test_files(settings: Settings) -> Iterator[str]:
    for entry in settings.tests or ("",):
        top = entry.partition("::")[0].removesuffix(".")
        if top.endswith(".py") and (settings.root / top).is_file():
            yield top
        elif (settings.root / top).is_dir():
            skipped = settings.exclude if not top else ()
            for path, found in walk(settings.root / top, skipped):
                if path.endswith(".py") and is_test_file(path) and found.is_file():
                    yield f"{top}/{path}" if top else path


def _read_tags(root: Path, path: str, any_case: bool) -> dict[str, _Tags]:
    """By `Class::function`. A comment belongs to the function that it is in, or else to the next one."""
    try:
        text = read_source(root, path).text
        if not any(any_case or match[1].isupper() for match in _TAG.finditer(text)):
            return {}
        functions = list(named_functions(parse(text).body))
        tokens = tokenize.generate_tokens(StringIO(text).readline)
        comments = [token for token in tokens if token.type == tokenize.COMMENT]
    except (UsageError, tokenize.TokenError, *NOT_PYTHON):
        return {}  # pytest will say what is wrong with this file
    starts = [node.lineno for _, node in functions]
    found: dict[str, _Tags] = defaultdict(lambda: _Tags([], []))
    tag, last_line, goes_on = "", 0, False
    for comment in comments:
        line, column = comment.start
        match = _TAG.match(comment.string)
        if match and (any_case or match[1].isupper()):
            tag, value = match[1].upper(), match[2]
        elif tag and line == last_line + 1 and _continues(comment.string, goes_on):
            value = comment.string.lstrip("#")
        else:
            continue
        last_line, goes_on = line, value.rstrip().endswith(",") or not value.strip()
        at = bisect_right(starts, line) - 1
        if at < 0 or (line > (functions[at][1].end_lineno or 0) and column <= functions[at][1].col_offset):
            at += 1
        tags = found[functions[at][0] if at < len(functions) else f"line {line}"]
        words = [word.rstrip(".") for word in re.findall(r"[^\s,;]+", re.sub(r"\(.*?\)|#.*", " ", value))]
        words = [word for word in words if word.lower() not in ("", "-", "and", "none", "n/a")]
        if tag == "CATCHES":
            tags.catches += ((word, line) for word in words)
        else:
            tags.kinds += (word.lower() for word in words)
    return dict(found)


def _continues(comment: str, after_comma: bool) -> bool:
    return bool(_MORE_IDS.fullmatch(comment)) or (after_comma and ":" not in comment)


def named_functions(body: Sequence[ast.AST], prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from named_functions(node.body, f"{prefix}{node.name}::")
        elif not isinstance(node, ast.expr):
            yield from named_functions(list(ast.iter_child_nodes(node)), prefix)


# --- the reference root


def unit_paths(settings: Settings) -> list[str]:
    """The Python files that the manifests name, from the project root."""
    units = _units(settings)
    bases = [base for source in map(PurePosixPath, settings.source) for base in (source, *source.parents)]
    paths = {(base / unit).as_posix() for base in bases for unit in units if unit.endswith(".py")}
    return sorted(
        path
        for path in paths
        if os.path.isfile(settings.root / path)
        and any(map(PurePosixPath(path).is_relative_to, settings.source))
    )


def with_import_roots(settings: Settings) -> Settings:
    """Nothing marks the top of a namespace package, so go by the names that the tests import."""
    if settings.pythonpath or not (units := unit_paths(settings)):
        return settings
    texts = (read_source(settings.root, path).text for path in _test_files(settings))
    imported = {name for text in texts for name in re.findall(r"(?m)^\s*(?:from|import)\s+(\w+)", text)}
    roots = []
    for unit in units:
        parts = unit.removesuffix(".py").split("/")
        tops = (at for at, part in enumerate(parts) if part in imported)
        after_python = (at + 1 for at, part in enumerate(parts[:-1]) if part == "python")
        if (depth := next(tops, next(after_python, None))) is not None:
            roots.append("/".join(parts[:depth]) or ".")
    return replace(settings, pythonpath=tuple(dict.fromkeys(roots)))
