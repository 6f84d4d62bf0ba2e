"""Recording an upstream's answers, and replaying them from a file."""

import codecs
import json
import shutil
import uuid

import pytest
from asking import ask, embed, question, sources_in
from places import DATA
from upstreams import error, tool_call, upstream

from drillkit.common.errors import SetupError
from drillkit.llm.conversation import Call, Message, Refused, Tool, Unanswered
from drillkit.scenario.schema import Scenario

TAPE = "tapes/answers.jsonl"


def last_text(body):
    return body["messages"][-1]["content"]


@pytest.fixture
def echo():
    with upstream(lambda body: f"{body['model']} heard: {last_text(body)}") as provider:
        yield provider


@pytest.fixture
def tape(tmp_path, echo):
    """A cassette with the questions "one" and "twö"."""
    for text in ("one", "twö"):
        ask(text, sources_in(tmp_path), upstream=echo.url, cassette=TAPE)
    return tmp_path / TAPE


def replay(folder, text):
    return ask(text, sources_in(folder), cassette=TAPE).answer.text


def load(folder, **models):
    scenario = {"name": "s", "target": {"command": "true"}, "models": models}
    sources = sources_in(folder)
    sources.load(Scenario.model_validate(scenario))
    return sources


def test_a_later_drill_replays_with_its_own_ids_and_makes_no_call(tmp_path):
    first, second = (str(uuid.uuid4()) for _ in range(2))
    recording, replaying = sources_in(tmp_path), sources_in(tmp_path)
    with upstream(lambda body: tool_call("refund", order=last_text(body)[7:])) as provider:
        paid = ask(f"Refund {first}", recording, upstream=provider.url, cassette=TAPE)
        free = ask(f"Refund {second}", replaying, upstream=provider.url, cassette=TAPE)

    assert (paid.source, free.source, provider.calls) == ("upstream", "cassette", 1)
    assert paid.answer.calls == (Call(name="refund", arguments={"order": first}),)
    assert free.answer.calls == (Call(name="refund", arguments={"order": second}),)
    assert (recording.recorded, recording.upstream_calls) == ({tmp_path / TAPE: 1}, 1)
    assert (replaying.recorded, replaying.upstream_calls) == ({}, 0)
    assert list(map(json.loads, (tmp_path / TAPE).read_text().splitlines())) == [
        {"format": 1},
        {
            "digest": paid.question,
            "variant": 0,
            "model": "asked-for",
            "excerpt": "Refund <<id:1>>",
            "answer": {
                "calls": [{"name": "refund", "arguments": {"order": "<<id:1>>"}}],
                "input_tokens": 20,
                "output_tokens": 5,
            },
        },
    ]


def about_an_order(order):
    call = Call(name="look", arguments={"order": order}, id="call_1")
    return question(
        Message("system", "It is 2026-12-25."),
        f"Refund {order}",
        Message("assistant", calls=(call,)),
        Message("tool", '{"cents": 250}', answers=call.id),
        tools=(Tool("refund", "Pays back.", {"required": ["order"]}),),
        settings={"temperature": 0},
    )


def test_a_committed_cassette_of_format_1_still_replays(tmp_path):
    """A change to the digests would orphan users' recordings, so it needs a new format."""
    shutil.copy(DATA / "formats" / "cassette-1.jsonl", tmp_path / "tape")
    sources, order = sources_in(tmp_path), str(uuid.uuid4())
    said = ask(about_an_order(order), sources, cassette="tape", parameters={"seed": 7})
    assert said.answer.calls == (Call(name="refund", arguments={"order": order}),)
    assert embed(["a parcel"], sources, cassette="tape").vectors == [[1, 0.5]]
    with pytest.raises(Refused, match="too long"):
        ask("Go on", sources, called="plain", cassette="tape")


def test_name_parameters_and_variant_each_have_a_recording_in_a_shared_file(tmp_path, echo):
    sources = sources_in(tmp_path)
    ways = [{}, {"name": "large"}, {"parameters": {"seed": 1}}, {"variant": 1}]
    for number, way in enumerate(ways * 2):
        ask("Go", sources, called=f"m{number}", upstream=echo.url, cassette=TAPE, **way)
    assert (echo.calls, sources.recorded) == (4, {tmp_path / TAPE: 4})


def test_models_whose_answers_would_mix_may_not_share_a_file(tmp_path):
    old, new = ({"upstream": f"http://127.0.0.1:{n}/v1", "cassette": TAPE} for n in (1, 2))
    load(tmp_path, old=old, new=new | {"name": "large"})
    with pytest.raises(SetupError, match="old and new share the cassette"):
        load(tmp_path, old=old, new=new)


def test_nor_may_they_where_the_target_asks_for_the_other_ones_name(tmp_path, echo):
    with upstream(lambda body: "the new answer") as provider:
        old = {"upstream": echo.url, "cassette": TAPE}
        new = {"upstream": provider.url, "cassette": TAPE, "name": "asked-for"}
        sources = load(tmp_path, old=old, new=new)
        with pytest.raises(Unanswered, match="old and new share the cassette"):
            ask("Go", sources, called="old", **old)
    assert (echo.calls, provider.calls) == (0, 0)


def test_a_miss_is_unanswered_where_no_call_may_be_made_and_nothing_is_written(tmp_path, echo):
    with pytest.raises(Unanswered, match=f"no recording of this request in {TAPE}.*no upstream"):
        replay(tmp_path, "Go")
    with pytest.raises(Unanswered, match="may not be called: --offline is set"):
        ask("Go", sources_in(tmp_path, offline="--offline is set"), upstream=echo.url)
    assert (echo.calls, list(tmp_path.iterdir())) == (0, [])


def test_an_unnamed_cassette_lies_in_the_spare_folder_or_in_memory(tmp_path, echo):
    for sources in (sources_in(tmp_path, tmp_path / "spare"), sources_in(tmp_path)):
        said = [ask("Go", sources, upstream=echo.url).source for _ in range(2)]
        assert said == ["upstream", "cassette"]
    assert list(tmp_path.rglob("*.*")) == [tmp_path / "spare/m.jsonl"]


def test_no_secret_is_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("DRILL_KEY", "provider key")
    sources = sources_in(tmp_path, secrets=["open sesame"], redact=lambda x: x.replace("pin", "#"))
    model = {"cassette": TAPE, "key_env": "DRILL_KEY", "parameters": {"tenant": "open sesame"}}
    with upstream(lambda body: "open sesame, provider key") as provider:
        said = ask("Say open sesame, not the pin", sources, upstream=provider.url, **model)
    with (
        upstream(lambda body: error(400, f"provider key: {last_text(body)}")) as provider,
        pytest.raises(Refused, match=r"^\[redacted\]: open sesame #$"),
    ):
        ask("open sesame pin", sources, called="b", name="b", upstream=provider.url, **model)
    assert said.answer.text == "open sesame, [redacted]"
    assert not any(x in (tmp_path / TAPE).read_text() for x in ("sesame", "provider key", "pin"))


def test_a_refusal_is_replayed(tmp_path):
    with upstream(lambda body: error(413, "too long", "context_length_exceeded")) as provider:
        for model in ({"upstream": provider.url}, {}):
            with pytest.raises(Refused, match="too long") as refused:
                ask("Go", sources_in(tmp_path), cassette=TAPE, **model)
            assert (refused.value.status, refused.value.code) == (413, "context_length_exceeded")
    assert provider.calls == 1


def test_a_file_that_an_editor_has_touched_is_read_and_extended(tape, tmp_path, echo):
    tape.write_bytes(codecs.BOM_UTF8 + tape.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    ask("three", sources_in(tmp_path), upstream=echo.url, cassette=TAPE)
    for text in ("one", "twö", "three"):
        assert replay(tmp_path, text) == f"asked-for heard: {text}"


def test_a_file_that_is_torn_anywhere_is_mended_by_the_next_recording(tape, tmp_path, echo):
    whole = tape.read_bytes()
    for length in (0, 5, 13, 14, 40, whole.index("ö".encode()) + 1, len(whole) - 2):
        tape.write_bytes(whole[:length])
        for text in ("one", "twö"):
            ask(text, sources_in(tmp_path), upstream=echo.url, cassette=TAPE)
        assert tape.read_bytes() == whole


@pytest.mark.parametrize(
    ("index", "line", "problem"),
    [
        (0, '{"format": 2}', ":1: .*format 2.*newer"),
        (0, "import os", ":1: this is not a cassette"),
        (1, "<<<<<<< HEAD", ":2: .*merge conflict"),
        (1, '{"digest": "ab', ":2: .*damaged"),
        (2, '{"digest": "ab", "variant": 0, "model": "m"}', ":3: .*damaged"),
        (2, '{"digest": "ab", "variant": 0, "model": "m", "vector": "abc"}', ":3: .*damaged"),
    ],
)
def test_a_bad_file_is_a_setup_error_and_is_left_alone(tape, tmp_path, index, line, problem):
    lines = tape.read_text().split("\n")
    lines[index] = line
    tape.write_text("\n".join(lines))
    with pytest.raises(SetupError, match=f"answers.jsonl{problem}"):
        load(tmp_path, m={"cassette": TAPE})
    assert tape.read_text().split("\n") == lines


@pytest.mark.parametrize("rest", ["", "\n", '\n{"of": "another shape"}\n', "\n\x00\x01"])
def test_a_newer_format_is_refused_by_name_whatever_follows(tmp_path, rest):
    (tmp_path / "tape").write_text('{"format": 2, "packed": true}' + rest)
    with pytest.raises(SetupError, match=r"tape:1: .*has format 2, which needs a newer"):
        load(tmp_path, m={"cassette": "tape"})


@pytest.mark.parametrize("content", ["one line of notes", '{"a": 1', '{"a": 1}'])
def test_another_file_is_not_taken_for_a_torn_cassette(tmp_path, content):
    (tmp_path / "notes").write_text(content)
    with pytest.raises(SetupError, match="notes:1: this is not a cassette"):
        load(tmp_path, m={"cassette": "notes"})


def test_a_cassette_that_cannot_be_written_is_reported(tmp_path, echo):
    (tmp_path / "tapes").symlink_to("nowhere")
    with pytest.raises(Unanswered, match="cannot record to"):
        ask("Go", sources_in(tmp_path), upstream=echo.url, cassette=TAPE)


def test_embeddings_are_recorded_per_text(tmp_path):
    with upstream(lambda body: [[len(x), 0.5] for x in body["input"]]) as provider:
        model = {"upstream": provider.url, "cassette": TAPE, "name": "e5"}
        embed(["a", "bb", "a"], sources_in(tmp_path), **model)
        mixed = embed(["bb", [7, 8, 9]], sources_in(tmp_path), **model)
        embed(["a"], sources_in(tmp_path), size=2, **model)
    replayed = embed([[7, 8, 9], "a"], sources_in(tmp_path), cassette=TAPE, name="e5")

    assert [(request.path, request.body) for request in provider.requests] == [
        ("/v1/embeddings", {"model": "e5", "input": ["a", "bb"]}),
        ("/v1/embeddings", {"model": "e5", "input": [[7, 8, 9]]}),
        ("/v1/embeddings", {"model": "e5", "input": ["a"], "dimensions": 2}),
    ]
    assert (mixed.source, mixed.vectors) == ("upstream", [[2, 0.5], [3, 0.5]])
    assert (replayed.source, replayed.vectors) == ("cassette", [[3, 0.5], [1, 0.5]])


def test_a_refused_batch_is_replayed_and_does_not_spoil_its_texts(tmp_path):
    with upstream(lambda body: error(400, "empty") if "" in body["input"] else [[1]]) as provider:
        for model in ({"upstream": provider.url}, {}):
            with pytest.raises(Refused, match="empty"):
                embed(["a", ""], sources_in(tmp_path), cassette=TAPE, **model)
        alone = embed(["a"], sources_in(tmp_path), upstream=provider.url, cassette=TAPE)
    assert (alone.vectors, provider.calls) == ([[1]], 2)
