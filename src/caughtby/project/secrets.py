"""Hiding the values of secret-looking environment variables in text, whole or in pieces."""

import json
import os
import re
import string
from collections.abc import Callable, Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote

_SHORTEST_SECRET = 6
_SHORTEST_PIECE = 8
_SHORTEST_WORDY_PIECE = 12  # or "not-for-production" would take the word out of every test's name
_SHORTEST_CUT_END = 3  # beside the "..." where pytest has cut a value

_SECRET_NAME = re.compile(
    r"TOKEN(?!I[SZ])|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|WEBHOOK|AUTH(?!OR(?!I[SZ]))"
    r"|(?<!MON)(?<!HOT)KEYS?(?![A-Z])|(?<!BY)(?<!COM)PASS(?![A-Z])|_PWD(?![A-Z])"
    r"|(?<![A-Z])(DSN|PAT|JWT|BEARER|COOKIE|CREDS?|SALT|PW)(?![A-Z])"
)
# These say where a secret is, or how it is used.
_HARMLESS_NAME = re.compile(
    r"(?<!WEBHOOK)_(FILE|PATH|DIR|SOCK|URL|URI|ENDPOINT|HOST|DOMAIN|NAME|USER|USERNAME|TYPE|METHOD|MODE"
    r"|BACKEND|PROVIDER|ALGORITHM|ENABLED|TIMEOUT|TTL|LIMIT|LENGTH|SIZE)$"
    r"|ASKPASS|^GIT_CONFIG_KEY_|MAX_\w*TOKENS"
)
_PLACEHOLDERS = {
    *("changeme", "default", "disabled", "enabled", "example", "password", "postgres", "secret", "testing"),
}
_URL_LOGIN = re.compile(r"://([^\s:/]*)(?::([^\s/]*))?@")
_URL_START = re.compile(r"[a-zA-Z][\w+.:-]{0,40}://[^/?]*")
_PARAMETER = re.compile(
    r"(?:password|passwd|pwd|secret|token|sig|signature|(?:api|access|account)[_-]?key)=([^\s&;]+)", re.I
)
_WORDY = re.compile(r"[A-Z]?[a-z_ ./-]*")
_FILLER = " -=_*\n"
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # str.lower can change the length

_Span = tuple[int, int, str]  # start, end, label


def redactor(environment: Mapping[str, str]) -> Callable[[str], str]:
    """A function that puts `[secret NAME]` in place of each secret of `environment` in a text."""
    labels: dict[str, str] = {}
    for name, value in sorted(environment.items()):
        label = "[secret " + re.sub(r"[^A-Za-z0-9_]", "_", name) + "]"
        for secret in _secrets(name.upper(), value.strip()):
            if len(secret) >= _SHORTEST_SECRET and secret.lower() not in _PLACEHOLDERS:
                for spelling in _spellings(secret):
                    labels.setdefault(spelling.translate(_LOWER), label)
    return _Redactor(labels) if labels else lambda text: text


def _secrets(name: str, value: str) -> Iterator[str]:
    """The parts of a variable's value that are secret."""
    named = bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)
    for user, password in _URL_LOGIN.findall(value):
        yield from (password, unquote(password))
        if len(user) >= 20 or (named and not password):  # a token in the user's place
            yield user
    for parameter in _PARAMETER.findall(value):
        yield from (parameter, unquote(parameter))
    if not named or (os.path.isabs(value) and os.path.exists(value)):
        return
    if url := _URL_START.match(value):  # its scheme and host turn up in many an innocent message
        if "@" not in url[0]:
            yield value[url.end() :] if "@" not in value else value
    else:
        yield value
        yield from (line.strip() for line in value.splitlines())


def _spellings(secret: str) -> Iterator[str]:
    """The secret as it is, and as Python, JSON and URLs escape it."""
    for text in dict.fromkeys((secret, secret.upper(), secret.lower())):
        data = text.encode(errors="replace" if os.name == "nt" else "surrogateescape")
        yield from (text, text.encode(errors="backslashreplace").decode(), json.dumps(text)[1:-1])
        yield from (quote(data), quote(data, safe=""), quote_plus(data))
        for escaped in (repr(text)[1:-1], ascii(text)[1:-1], repr(data)[2:-1]):
            # Whether repr escapes a quote depends on the text around the secret.
            yield from (escaped, escaped.replace("'", "\\'"), escaped.replace("\\", "\\\\"))


class _Redactor:
    def __init__(self, labels: Mapping[str, str]) -> None:
        self._wholes = labels
        self._pieces: dict[str, str] = {}
        self._heads: dict[str, str] = {}
        self._tails: dict[str, str] = {}
        for secret, label in labels.items():
            for start in range(len(secret) - _SHORTEST_PIECE + 1):
                piece = secret[start : start + _SHORTEST_PIECE]
                if len(piece.strip(_FILLER)) > _SHORTEST_PIECE // 2:  # not a key's indentation or dashes
                    self._pieces.setdefault(piece, label)
            for size in range(_SHORTEST_CUT_END, _SHORTEST_WORDY_PIECE):
                for ends, end in ((self._heads, secret[:size]), (self._tails, secret[-size:])):
                    if end.strip(_FILLER):
                        ends.setdefault(end, label)
        self._label = re.compile("(" + "|".join(map(re.escape, sorted(set(labels.values())))) + ")")

    def __call__(self, text: str) -> str:
        # Labels stay as they are, as a variable's name may well be part of its value.
        parts = self._label.split(text)
        parts[::2] = map(self._hide, parts[::2])
        return "".join(parts)

    def _hide(self, text: str) -> str:
        folded = text.translate(_LOWER)
        spans = [*self._whole_spans(folded), *self._piece_spans(folded, text), *self._cut_spans(folded)]
        parts, done = [], 0
        for start, end, label in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                parts += [text[done:start], label]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def _whole_spans(self, folded: str) -> Iterator[_Span]:
        for secret, label in self._wholes.items():
            end = 0
            while (start := folded.find(secret, end)) >= 0:
                end = start + len(secret)
                yield start, end, label

    def _piece_spans(self, folded: str, text: str) -> Iterator[_Span]:
        """Stretches that are made of overlapping pieces of secrets."""
        runs: list[_Span] = []
        for start in range(len(folded) - _SHORTEST_PIECE + 1):
            if label := self._pieces.get(folded[start : start + _SHORTEST_PIECE]):
                first = start
                if runs and start < runs[-1][1]:
                    first, _, label = runs.pop()
                runs.append((first, start + _SHORTEST_PIECE, label))
        for start, end, label in runs:
            if end - start >= _SHORTEST_WORDY_PIECE or not _WORDY.fullmatch(text, start, end):
                yield start, end, label

    def _cut_spans(self, folded: str) -> Iterator[_Span]:
        """The start of a secret before "...", and its end after."""
        for dots in re.finditer(r"(?=\.\.\.)", folded):
            before, after = dots.start(), dots.start() + 3
            for size in range(_SHORTEST_CUT_END, _SHORTEST_WORDY_PIECE):
                head, tail = folded[max(before - size, 0) : before], folded[after : after + size]
                if head in self._heads:
                    yield before - len(head), before, self._heads[head]
                if tail in self._tails:
                    yield after, after + len(tail), self._tails[tail]
