import json
import os
import random
import string
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caughtby.project.secrets import redactor

TOKEN = "ghp_Zk81QwLm27XcVb93RtYu45NsHd60JfGa"
COMPARISONS = """
import json, os, pytest

CASES = {
    "other": lambda s: (s, "other"),
    "last": lambda s: (s[:-1], s),
    "middle": lambda s: (s.replace(s[len(s) // 2], "~", 1), s),
    "upper": lambda s: (s.upper(), s.lower() + "~"),
    "header": lambda s: (f"Bearer {s}", f"Basic {s}"),
    "bytes": lambda s: (s.encode(), b"other"),
    "dict": lambda s: ({"key": s, "n": 1}, {"key": None, "n": 1}),
    "list": lambda s: ([s] * 9, [s] * 8),
    "json": lambda s: (json.dumps([s]), repr([s, "'"])),
    "long": lambda s: ("~" * 600 + s, s + "~" * 600),
}

@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", sorted(name for name in os.environ if name.startswith("TOKEN_")))
def test_it(name, case):
    left, right = CASES[case](os.environ[name])
    assert left == right
"""


def pieces(secret, size):
    return {secret[start : start + size].lower() for start in range(len(secret) - size + 1)}


@pytest.mark.parametrize("verbosity", ["-q", "-vv"])
def test_real_pytest_output_keeps_no_piece_of_a_secret(tmp_path, verbosity):
    rng, letters = random.Random(0), string.ascii_letters + string.digits
    secrets = [
        "".join(rng.choices(alphabet, k=size))
        for alphabet in (letters, "0123456789abcdef", letters + "'\"\\/+ é€")
        for size in (12, 40, 300)
    ]
    secrets.append("\n".join("".join(rng.choices(letters, k=64)) for _ in range(12)))
    variables = {f"TOKEN_{number}": secret for number, secret in enumerate(secrets)}
    (tmp_path / "test_it.py").write_text(COMPARISONS)
    output = subprocess.run(
        [sys.executable, "-X", "utf8", "-m", "pytest", verbosity, "--showlocals", "--tb=short"],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables},
        capture_output=True,
        encoding="utf-8",
    ).stdout
    hidden = redactor(variables)(output)
    assert "100 failed" in hidden
    before, after = pieces(output, 10), pieces(hidden, 10)
    for secret in secrets:
        assert pieces(secret, 10) & before
        assert not pieces(secret, 10) & after


@pytest.mark.parametrize(
    "name",
    [
        *("API_TOKEN", "npm_token", "ClientSecret", "PGPASSWORD", "DB_PASSWD", "DB_PASS", "MYSQL_PWD"),
        *("APIKEY", "AWS_ACCESS_KEY_ID", "CREDENTIALS", "BASIC_AUTH", "AUTHORIZATION", "DB_DSN", "GH_PAT"),
    ],
)
def test_a_secret_is_known_by_its_name(name):
    assert redactor({name: TOKEN})(f"got {TOKEN}!") == f"got [secret {name}]!"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TOKENIZERS_PARALLELISM", "false"),
        ("TOKENIZER", "bert-base-uncased"),
        ("SSH_AUTH_SOCK", "/run/agent.1234"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace"),
        ("GIT_AUTHOR_EMAIL", "ada@example.invalid"),
        ("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring"),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__),
        ("AUTH_URL", "https://example.invalid/authorize"),
        ("MAX_NEW_TOKENS", "100000"),
        ("AWS_SECRET_ACCESS_KEY", "testing"),
        ("API_KEY", "1"),
        ("API_KEY", ""),
    ],
)
def test_a_harmless_value_stays(name, value):
    assert redactor({name: value})(f"got {value}") == f"got {value}"


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("DB", "postgresql://app:hunter2@db/app", "postgresql://app:[secret DB]@db/app"),
        ("DB", "postgresql://app:p@ss%2Fw0rd@db/app", "postgresql://app:[secret DB]@db/app"),
        ("DB", "host=db password=hunter2 user=app", "host=db password=[secret DB] user=app"),
        ("REMOTE", f"https://{TOKEN}@host/x.git", "https://[secret REMOTE]@host/x.git"),
        ("LOG_DSN", "https://0a1b2c3d@host/1", "https://[secret LOG_DSN]@host/1"),
        ("WEBHOOK_URL", "https://host/T01/B02/x9Y8z7", "https://host[secret WEBHOOK_URL]"),
    ],
)
def test_only_the_secret_part_of_an_address_goes(name, value, shown):
    assert redactor({name: value})(value) == shown


def test_the_short_ends_that_pytest_leaves_go():
    redact = redactor({"KEY": TOKEN})
    assert redact(f"'Bearer {TOKEN[:5]}...{TOKEN[-4:]}'") == "'Bearer [secret KEY]...[secret KEY]'"


def test_words_and_indentation_that_a_secret_holds_stay():
    redact = redactor({"KEY": "not-for-production", "CREDENTIALS": json.dumps({"id": TOKEN}, indent=16)})
    text = "test_production" + " " * 20 + "FAILED"
    assert redact(text) == text
    assert redact("not-for-production") == "[secret KEY]"


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=8), st.text(), st.data())
def test_a_secret_goes_however_it_is_escaped(value, around, data):
    secret = f"0{value}9"
    spell = data.draw(st.sampled_from([str, repr, ascii, json.dumps, lambda text: repr(text.encode())]))
    hidden = redactor({"KEY": secret})(spell(f"{around} {secret} {around}"))
    assert "[secret KEY]" in hidden
    assert secret not in hidden


@given(st.text("ab1. KEYsecrt[]", min_size=6, max_size=30), st.data())
def test_redacting_twice_changes_nothing_more(secret, data):
    piece = st.slices(len(secret)).map(lambda part: secret[part])
    text = "".join(data.draw(st.lists(piece | st.sampled_from([secret, "...", " ", "[secret KEY]"]))))
    redact = redactor({"KEY": secret, "TOKEN": "secret key 1"})
    assert redact(redact(text)) == redact(text)


def test_a_long_repetitive_text_takes_linear_time():
    started = time.process_time()
    assert redactor({"KEY": "a1" * 5000})("a1" * 250_000) == "[secret KEY]"
    assert time.process_time() - started < 10
