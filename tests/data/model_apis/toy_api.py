"""A made-up API for text: the model and the verb are in the path, and a stream is lines of JSON."""

import json

from drillkit.model_apis import (
    DUMMY_KEY,
    Answer,
    Chat,
    Chunk,
    Message,
    ModelApi,
    Question,
    Rules,
    checked,
    get,
    need,
    objects,
    one_of,
    pieces,
    random_id,
    translate,
    unsupported,
    without,
)

ROLES = {role: role for role in ("system", "user", "assistant")}


def read_request(body):
    messages = tuple(
        Message(one_of(line.get("by"), ROLES, "by"), need(line, "text", str))
        for line in objects(body, "lines")
    )
    whole, model = without(body, ("model", "stream")), need(body, "model", str)
    settings = without(whole, ["lines"])
    return checked(Question("toy", model, messages, settings=settings, body=whole))


def write_reply(request, model_name, answers):
    return {"id": random_id("toy-"), "model": model_name, "text": answers[0].text}


def write_stream(request, reply):
    for piece in pieces(reply["text"]):
        yield Chunk(json.dumps({"text": piece}).encode() + b"\n", is_content=True)


def write_request(question, model_name):
    if question.api == "toy":
        return question.body
    if question.tools or question.output_schema is not None:
        raise unsupported("tools or schemas on the toy API")
    lines = [{"by": message.role, "text": message.text} for message in question.messages]
    return translate(question, "toy") | {"lines": lines}


MODEL_API = ModelApi(
    endpoints=(
        Chat("/toy/(?P<model>[^:]+):say"),
        Chat("/toy/(?P<model>[^:]+):stream", defaults={"stream": True}),
    ),
    read_request=read_request,
    write_reply=write_reply,
    write_stream=write_stream,
    stream_type="application/x-ndjson",
    write_error=lambda refusal: {"message": str(refusal)},
    recognises=lambda path, headers: path.startswith("/toy/"),
    upstream_path="/{model}:say",
    upstream_headers=lambda key: {"toy-key": key} if key else {},
    write_request=write_request,
    read_reply=lambda body: Answer(text=get(body, "text", "")),
    settings={"options.heat": "temperature"},
    url_variables=("TOY_URL",),
    url_path="/toy",
    variables={"TOY_KEY": DUMMY_KEY},
    hosts=r"api\.toy\.test",
    providers={"toyco": Rules("toyco", lambda tool: random_id("toy-"), context_tokens=50)},
)
