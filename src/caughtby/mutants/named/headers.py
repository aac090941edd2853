"""The mail-style headers above a patch."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from email.header import decode_header, make_header

from msgspec import Struct

from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.diff import split_lines

_KNOWN = {"title", "pitfall", "symptom", "caughtby", "source"}
_MEANT_AS_CLAIMS = ("caughtby", "caught", "catches", "catchers", "killedby", "detectedby")
_HEADER = re.compile(r"[\s#]*([A-Za-z][\w \u00a0\u2010-\u2015-]{0,40}):(?!:)(.*)", re.DOTALL)


class Headers(Struct, frozen=True):
    title: str = ""
    pitfall: str = ""
    symptom: str = ""
    claims: tuple[str, ...] = ()


class _Field(Struct):
    key: str  # empty for a line that is no header
    value: str
    text: str


def _key(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _resembles_claims(name: str) -> bool:
    return bool(get_close_matches(_key(name), _MEANT_AS_CLAIMS, cutoff=0.75))


def _fields(text: str) -> list[_Field]:
    fields: list[_Field] = []
    for line in split_lines(text):
        header = _HEADER.match(line)
        key = _key(header[1]) if header else ""
        last = fields[-1] if fields else _Field("", "", "")
        in_claims = last.key == "caughtby" and not header and not line.startswith(("---", "#"))
        folded = last.key and line.strip() and (line[0] in " \t" or in_claims)
        claim = _resembles_claims(key) or re.match(r"(?i)\s*caught[_-]?by\b", line)
        if folded and key not in _KNOWN and not claim:
            last.value += line
            last.text += line
        elif not header and last.key == "caughtby" and last.value.rstrip().endswith(",") and not line.strip():
            last.text += line  # the list goes on below
        else:
            fields.append(_Field(key, header[2] if header else "", line))
    return fields


def parse_headers(text: str) -> Headers:
    values: dict[str, list[str]] = {}
    for field in _fields(text):
        without_colon = not field.key and re.match(r"(?i)\W*caught[\s_-]*by\b", field.text)
        if without_colon or (field.key != "caughtby" and _resembles_claims(field.key)):
            raise BrokenPatch(f"`{field.text.strip()}` looks like a claim. Write it as `Caught-by: TEST`.")
        values.setdefault(field.key, []).append(field.value)

    def joined(key: str) -> str:
        return " ".join(" ".join(values.get(key, [])).split())

    claims = (claim for value in values.get("caughtby", []) for claim in _split_claims(value))
    return Headers(
        joined("title") or _subject(joined("subject")),
        joined("pitfall"),
        joined("symptom"),
        tuple(dict.fromkeys(filter(None, claims))),
    )


def _subject(value: str) -> str:
    """`git format-patch` writes the commit's subject as mail does."""
    value = re.sub(r"^\[PATCH[^]]*\] *", "", value)
    return (
        str(make_header(decode_header(value))) if re.fullmatch(r"(?i)(=\?utf-8\?q\?\S+ ?)+", value) else value
    )


def _split_claims(value: str) -> Iterator[str]:
    """Commas and line ends part the claims, but not inside the [...] of a parametrized test."""
    depth, start = 0, 0
    for at, character in enumerate(value + "\n"):
        depth = max(0, depth + (character == "[") - (character == "]"))
        if (character in ",;\n" and not depth) or at == len(value):
            yield re.sub(r"\n\s*", " ", value[start:at].strip()).strip("`")
            start = at + 1


def with_headers(text: str, values: Mapping[str, str]) -> str:
    """Set these headers, or drop those given as "". Every other line stays as it is."""
    pending = {
        _key(name): f"{name}: {value}\n" if value else ""
        for name, given in values.items()
        for value in [" ".join(given.strip().splitlines())]
    }
    replaced = set(pending)
    fields = _fields(text.rstrip() + "\n") if text.strip() else []
    lines = [pending.pop(field.key, "") if field.key in replaced else field.text for field in fields]
    after_known = max((at + 1 for at, field in enumerate(fields) if field.key in _KNOWN), default=len(lines))
    lines[after_known:after_known] = pending.values()
    written = "".join(lines).rstrip()
    return f"{written}\n\n" if written else ""
