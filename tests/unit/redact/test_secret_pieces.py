"""Redaction hides no change beside the random part of a value, and no packing hides a secret."""

import base64
import gzip
import hashlib
import json
import random
import re
import string
import zlib

import pytest
from histories import NOW, history, new_id, post, scenario

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.damage import judge
from drillkit.redact import Redactor, redacted, secrets_in
from drillkit.redact.marks import ids_in

DICE = random.Random(0)


def b64(data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def noise(count):
    return b64(DICE.randbytes(count))


def clean(value, secrets=()):
    return Redactor(b"key", secrets, {}).knowing(secrets_in(value)).value(value)


def is_damaged(right, trial):
    def run(make, at, **facts):
        return redacted(history([post("/a", make(at))], at=at, **facts), b"key", [], {})

    expectation = Expectation([run(right, NOW) for _ in range(3)], scenario())
    return bool(judge(run(trial, NOW + 60, killed=True), expectation).damage)


@pytest.mark.parametrize(
    "form",
    [
        lambda x, at: f"{x}/{new_id()}",
        lambda x, at: f"{x}_{DICE.randbytes(4).hex()}",
        lambda x, at: f"{x}:{noise(16)}",
        lambda x, at: f"{x}/{at:.0f}/{new_id()}",
        lambda x, at: b64({"nonce": noise(8), "exp": at, "cents": x}),
        lambda x, at: "pay_" + b64({"id": new_id(), "cents": x}),
        lambda x, at: json.dumps({"id": new_id(), "cents": x}).encode().hex(),
        lambda x, at: b64(gzip.compress(f"{x}|{new_id()}".encode(), mtime=at)),
        lambda x, at: f"{b64({'id': new_id(), 'cents': x})}.{b64(int(at).to_bytes(4))}.{noise(20)}",
        lambda x, at: f"{b64(x)}.{b64(int(at).to_bytes(4))}.{noise(20)}",
    ],
)
@pytest.mark.parametrize("name", ["storage_key", "payment_token"])
def test_a_change_beside_the_random_part_shows(name, form):
    right, wrong = (lambda at, x=x: {name: form(x, at)} for x in (4200, 1200))
    assert (is_damaged(right, right), is_damaged(right, wrong)) == (False, True)
    assert re.fullmatch(r"(\[redacted a1\w{12}\]|\[time\]|\[of |\])+", clean(right(NOW))[name])


@pytest.mark.parametrize(
    "make",
    [
        lambda: noise(16),
        lambda: noise(64),
        lambda: base64.b64encode(DICE.randbytes(32)).decode(),
        lambda: "".join(DICE.choices(string.ascii_letters + "0123456789!#*+-./:_|", k=20)),
        new_id,
    ],
)
def test_a_random_token_is_one_piece(make):
    assert {len(ids_in(clean({"token": make()}))) for _ in range(500)} == {1}


def test_an_id_and_a_hash_stay_linked_and_a_word_stays_a_word():
    key = f"acme-holdings/{(own := new_id())}"
    digest = hashlib.sha256(key.encode()).hexdigest()
    field, copy, hashed, word = clean([{"storage_key": key}, own, digest, "acme-holdings/"])
    whole, _, inner = ids_in(field)
    assert (ids_in(copy), ids_in(hashed), word) == ([inner], [whole], "acme-holdings/")


def test_a_declared_secret_is_not_cut():
    key = f"acme/{new_id()}"
    assert len(ids_in(clean({"token": key}, [key]))) == 1


CODES = {
    "base64": (
        lambda x: base64.b64encode(x).decode(),
        lambda x: base64.urlsafe_b64decode(x + "=="),
    ),
    "hex": (bytes.hex, bytes.fromhex),
    "base32": (
        lambda x: base64.b32encode(x).decode(),
        lambda x: base64.b32decode(x + "=" * (-len(x) % 8)),
    ),
}
PACKINGS = [(bytes, bytes), (gzip.compress, gzip.decompress), (zlib.compress, zlib.decompress)]


@pytest.mark.parametrize("before", ["", "/e/", "/in/"])
@pytest.mark.parametrize(("pack", "unpack"), PACKINGS)
@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("name", ["by", "password"])
def test_a_packed_secret_is_replaced_and_the_rest_can_be_read(name, code, pack, unpack, before):
    (encode, decode), secret = CODES[code], "hunter2-Zx81kkQp"
    text = before + encode(pack(json.dumps({name: secret, "pad": "a" * 50}).encode()))
    stored, mark = clean([text, secret], [secret] * (name == "by"))
    assert mark != secret
    assert json.loads(unpack(decode(stored.removeprefix(before)))) == {name: mark, "pad": "a" * 50}
