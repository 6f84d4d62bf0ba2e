"""A secret put anywhere is in no stored byte, and what stands beside it can still be compared."""

import base64
import hashlib
import html
import json
import random
import re
import shlex
import string
import time
from urllib.parse import quote, quote_plus

import pytest
from drilling import write_project
from histories import history, post, said
from leaks import MARK, holds

from drillkit.common.clocks import Clock
from drillkit.common.digests import digests_of
from drillkit.common.errors import SetupError
from drillkit.llm.conversation import Answer
from drillkit.llm.recording.placeholders import Placeholders
from drillkit.records.history import History, Line, ToolRun
from drillkit.redact import OutputRedactor, Redactor, redacted, secrets_in, secrets_of
from drillkit.redact.encodings import spellings
from drillkit.redact.marks import ids_in, with_other_ids
from drillkit.redact.walk import changed
from drillkit.scenario.load import load_project


def b64(text, encode=base64.b64encode):
    return encode(text.encode()).decode()


def unb64(digits):
    return base64.urlsafe_b64decode(digits + "==").decode()


ENCODINGS = [
    str,
    repr,
    quote,
    quote_plus,
    html.escape,
    json.dumps,
    b64,
    lambda text: re.sub("%..", lambda x: x[0].lower(), quote(text, safe="")),
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
    lambda text: repr(text.encode()),
    lambda text: text.encode().hex(),
    lambda text: text.encode().hex().upper(),
    lambda text: b64(text, base64.urlsafe_b64encode).rstrip("="),
    lambda text: b64(text, base64.encodebytes),
    lambda text: base64.b64encode(b"\xff\x00" + text.encode() + b"\x80").decode(),
]


def clean(value, secrets=()):
    return Redactor(b"key", secrets, {}).knowing(secrets_in(value)).value(value)


def filled(text):
    """A history with this text in each field that takes any."""
    attempt = post("/a", {"a": [1]}, key="k", metadata={"headers": {"x-a": "b"}})
    tool = ToolRun(name="tool", arguments={"a": "b"}, task="node", started=0)
    raw = history(
        [attempt], result={"a": "b"}, state={"a": "b"}, calls=[said("a", look={"a": "b"})]
    )
    texts = dict.fromkeys(("points", "refused", "databases", "probe_problems"), ("a",))
    texts |= dict.fromkeys(("stdout", "stderr", "failure", "excess"), "a")
    life = raw.last.model_copy(update=texts | {"printed": (Line(content="a"),), "tools": (tool,)})
    more = {"interim": (attempt,), "undeclared": (attempt,), "uncompared": ("a",)}
    raw = raw.model_copy(update=more | {"lives": (life, life)})

    def put(value):
        return text if isinstance(value, str) else {text: [text]} if value else value

    own = dict.fromkeys(("service", "model", "method", "Life.study"), lambda value: value)
    return changed(raw, put, own)


@pytest.mark.parametrize("seed", range(5))
def test_a_known_secret_is_in_no_byte_of_a_history(seed):
    dice = random.Random(seed)

    def noise(alphabet, most):
        return "".join(dice.choices(alphabet, k=dice.randint(0, most)))

    for _ in range(80):
        core = "".join(dice.choices(string.ascii_letters + string.digits, k=14))
        odd = string.punctuation + " é✓😀"
        text = secret = noise(odd, 3) + core + noise(odd, 3)
        for encode in dice.choices(ENCODINGS, k=dice.randint(1, 2)):
            around = string.ascii_letters + string.digits + "/-_ =:"
            text = encode(noise(around, 70) + text + noise(around, 7))
        raw = filled(noise("ab/", 5) + text)
        stored = redacted(raw, b"key", [secret], {}).model_dump_json()
        assert not holds(stored, core), (secret, text)
        History.model_validate_json(stored)


def test_the_search_for_a_secret_finds_it_in_each_encoding():
    texts = [encode("a=Zq81xkPw72mmTe") for encode in ENCODINGS]
    assert all(holds(json.dumps(x), "Zq81xkPw72mmTe") for x in (*texts, *map(b64, texts)))


CORE = "Zq81xkPw72mmTe"
NAMES = "stripe_key stripeKey dsn ?key x-api-key Ocp-Apim-Subscription-Key db_pass x-auth"


@pytest.mark.parametrize("encode", [str, quote, json.dumps, b64, lambda x: x.encode().hex()])
@pytest.mark.parametrize(
    "text",
    [
        f"run --api-key {CORE} --fast",
        f"['run', '--token', '{CORE}']",
        f"https://maps.test/find?key={CORE}&q=1",
        f"X-Api-Key: {CORE}",
        f"Authorization: Token {CORE}",
        f'stripe_key = "{CORE}"',
        f"Server=db;Password={CORE};Pool=5",
        f"redis://:{CORE}@cache.test",
        json.dumps({"password": f"two words {CORE}"}),
        json.dumps({"credentials": {"pass": CORE}}),
    ],
)
def test_a_secret_is_known_by_its_name_in_any_text(text, encode):
    assert not holds(json.dumps(clean([encode(text)])), CORE)


@pytest.mark.parametrize("name", NAMES.split())
def test_a_field_is_secret_by_its_name(name):
    assert re.fullmatch(MARK, clean({name: CORE})[name])


@pytest.mark.parametrize(
    "value",
    [
        dict.fromkeys(["idempotency_key", "sortKey", "cache_key", "primary_key", "key"], CORE),
        {"monkey": CORE, "author": CORE, "report_key": "2026/march.csv", "token": "FAILED"},
        "Invalid token: expired. Reset your password: https://shop.test/reset",
        'client(api_key=os.environ["KEY"], sort_key=name) --max-token 4000',
        b64(json.dumps({"cents": 5})),
    ],
)
def test_data_stays(value):
    assert clean(value) == value


def test_a_jwt_loses_its_signature_and_the_secrets_in_its_claims():
    head, claims = (
        b64(json.dumps(x), base64.urlsafe_b64encode).rstrip("=")
        for x in ({"alg": "HS256"}, {"password": "hunter2-hunter2", "eur": 75})
    )
    token = f"{head}.{claims}.{CORE}"
    field, header, copy = clean([{"token": token}, f"Bearer {token}", f"/vouchers/{token}"])
    assert (header, copy) == (f"Bearer {field['token']}", f"/vouchers/{field['token']}")
    kept_head, kept_claims, signature = field["token"].split(".")
    assert (kept_head, json.loads(unb64(kept_claims))["eur"]) == (head, 75)
    assert re.fullmatch(MARK, signature)
    assert re.fullmatch(MARK, json.loads(unb64(kept_claims))["password"])


@pytest.mark.parametrize(
    ("encode", "decode"),
    [(b64, unb64), (lambda x: x.encode().hex(), lambda x: bytes.fromhex(x).decode())],
)
def test_what_is_encoded_beside_a_secret_can_still_be_read(encode, decode):
    encoded, plain = clean([encode(json.dumps({"by": CORE, "cents": 5})), CORE], [CORE])
    assert json.loads(decode(encoded)) == {"by": plain, "cents": 5}
    (old,) = ids_in(encoded)
    assert ids_in(with_other_ids(encoded, {old: "a1" + "0" * 12})) == ["a1" + "0" * 12]


@pytest.mark.parametrize("name", ["md5", "sha1", "sha256", "sha512"])
def test_the_hash_of_a_secret_stays_linked_to_it(name):
    digest = hashlib.new(name, CORE.encode()).digest()
    forms = [digest.hex(), digest.hex().upper(), base64.b64encode(digest).decode()]
    forms.append(base64.urlsafe_b64encode(digest).decode().rstrip("="))
    link, *hashes = clean([f"/reset?token={CORE}", *forms])
    assert set(hashes) == {f"[{name} of redacted {re.search(MARK, link)[1]}]"}


def test_a_token_that_turns_into_a_message_is_not_just_another_token():
    tokens = [CORE, CORE[::-1], "oops", "the vault timed out", "FAILED", None]
    forms = [re.sub(MARK, "id", str(clean({"token": each})["token"])) for each in tokens]
    assert forms == ["id", "id", "id[short]", "id[words]", "FAILED", "None"]


def test_each_cookie_is_compared_by_itself():
    first, second = (clean({"cookie": f"tenant=acme; sid={x}"})["cookie"] for x in (CORE, "b" * 14))
    assert first.split("; ")[0] == second.split("; ")[0] != "tenant=acme"
    assert CORE not in first != second


def test_a_secret_with_a_stand_ins_address_is_the_same_on_every_bench():
    first, second = (
        Redactor(b"key", (), {host: "${db}"}).value({"dsn": f"postgresql://{host}/shop"})
        for host in ("127.0.0.1:4001", "127.0.0.1:4002")
    )
    assert first == second


@pytest.mark.parametrize("before", ["", "a", "ab"])
@pytest.mark.parametrize("encode", [quote, json.dumps, b64, lambda x: x.encode().hex()])
def test_a_cassette_holds_no_encoded_secret_that_a_model_repeats(encode, before):
    secret = f'é"{CORE}'
    answer = Answer(text=encode(before + secret))
    placeholders = Placeholders(Clock(0, 1), spellings(secret))
    placeholders.normalise(f"Say: {answer.text}")
    recorded = placeholders.hide(answer)
    assert not holds(recorded.text, CORE)
    assert placeholders.restore(recorded) == answer


def test_a_secret_of_several_lines_is_in_no_line(project, monkeypatch):
    declared, found = ("QmFzZTY0LzErMg/declared", "second-line-of-it-77"), "MIIEvQIBADANBg/found+1"
    monkeypatch.setenv("SIGNING", "\n".join(declared))
    write_project(project, scenario_yaml="target: {command: python x.py, pass_env: [SIGNING]}")
    key = ["-----BEGIN PRIVATE KEY-----", found, "-----END PRIVATE KEY-----"]
    raw = history(
        undeclared=[post("/key.pem", {"lines": key})], printed=[Line(content=x) for x in declared]
    )
    stored = redacted(raw, b"key", secrets_of(load_project(project)), {}).model_dump_json()
    assert not [line for line in (*declared, found) if line in stored]


def test_digests_are_dropped_where_the_content_held_a_secret():
    bodies = [{"pin": 1}, {"password": "1234"}, b64(f"by {CORE}")]
    raw = history([post("/a", each, digests=digests_of(b"x")) for each in bodies])
    kept = [bool(each.digests) for each in redacted(raw, b"key", [CORE], {}).attempts]
    assert kept == [True, False, False]


@pytest.mark.parametrize(
    "piece", ["a", "token=", "--", '"token":"', "eyJa", "%25", "Basic ", "://"]
)
def test_time_grows_no_faster_than_the_text(piece):
    def seconds(count):
        start = time.process_time()
        clean(piece * count, [CORE])
        return time.process_time() - start

    # A square would be 100 times. The best of two leaves out a pause of the collector's.
    limit = 30 * max(seconds(4000), 0.01)
    assert any(seconds(40_000) < limit for _ in range(2))


@pytest.fixture
def redactor(project, monkeypatch):
    monkeypatch.setenv("HOOK", f"https://hooks.chat.test/services/T1/{CORE}")
    monkeypatch.setenv("DB", "postgres")
    target = {"command": "python x.py --api-key Hk29ssPq01", "pass_env": ["HOOK", "DB"]}
    write_project(project, scenario_yaml=json.dumps({"target": target}), x_py="")
    assert {CORE, "Hk29ssPq01"} <= set(secrets_of(load_project(project)))
    return OutputRedactor(load_project(project))


def test_a_replay_line_can_still_be_pasted(redactor):
    own = ["drillkit", "replay", "--kill", "before:postgres", "--", "python", "--token"]
    *kept, token = shlex.split(redactor.command(shlex.join([*own, "a b c d e f"])))
    assert kept == own
    assert re.match(MARK, token)


def test_quoted_code_loses_its_secrets_and_stays_code(redactor):
    code = 'get(f"/a?key={key}", token=token_of(user), api_key=key)'
    assert redactor.source(code) == code
    assert "Tr44" not in redactor.source('get("/a?key=Tr44xyz", password="Tr44")')


@pytest.mark.parametrize(
    ("kind", "raised"), [(SetupError, SetupError), (OSError, SetupError), (KeyError, RuntimeError)]
)
def test_an_error_loses_its_secrets(redactor, kind, raised):
    with pytest.raises(raised, match=f"postgres refused {MARK}") as caught, redactor.errors():
        raise kind(f"postgres refused {CORE}")
    assert caught.value.__cause__ is None
