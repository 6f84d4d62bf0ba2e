"""Writes small pipelines that ask a model, for tests of whole swap drills."""

import json
import textwrap

from drilling import ONE_HASH_SEED, write_project

# urllib, because the SDKs take seconds to import. test_cases.py drills those.
_PROGRAM = """\
import json, os, sys, urllib.request
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

def send(url, body, **headers):
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))

def post(path, body, key):
    return send(os.environ["API"] + path, body, **{{"Idempotency-Key": key}})["id"]

def chat(*messages, **options):
    body = {{"model": "any", "messages": messages, **options}}
    return send(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)["choices"][0]["message"]

def ask(text):
    return chat({{"role": "user", "content": text}})["content"]

def embed(text):
    body = {{"model": "any", "input": text}}
    return send(os.environ["OPENAI_BASE_URL"] + "/embeddings", body)["data"][0]["embedding"]
{preamble}
{nodes}
builder = StateGraph(dict)
builder.add_sequence([(f.__name__, lambda s, f=f: s | (f(s) or {{}})) for f in [{names}]])
builder.add_edge(START, {first!r})
config = {{"configurable": {{"thread_id": "job"}}}}
with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    graph = builder.compile(checkpointer=saver)
    resuming = bool(saver.get_tuple(config))
{on_start}
    print(json.dumps(graph.invoke(None if resuming else {{"job": 1}}, config, durability="sync")))
"""


def program(nodes, preamble="", on_start=""):
    """`nodes` maps each name, in order, to a body that may use `state` and return new fields."""

    def indented(code):
        return textwrap.indent(textwrap.dedent(code), "    ")

    return _PROGRAM.format(
        preamble=textwrap.dedent(preamble),
        nodes="\n".join(f"def {name}(state):\n{indented(body)}\n" for name, body in nodes.items()),
        names=", ".join(nodes),
        first=next(iter(nodes)),
        on_start=indented(on_start),
    )


def chain(folder, nodes, preamble="", on_start="", target=None, **keys):
    target = {"command": "python pipeline.py", "env": {"API": "${api.url}"}} | (target or {})
    target["env"] = ONE_HASH_SEED | target["env"]
    scenario = {"target": target, "services": {"api": {"kind": "http", "idempotency": "stripe"}}}
    return write_project(
        folder,
        pipeline_py=program(nodes, preamble, on_start),
        scenario_yaml=json.dumps(scenario | keys),
    )


def script(rules, **keys):
    """`rules` maps `when` to what to say, or to a list of what a sampling model may say."""

    def rule(when, say):
        first, *others = say if isinstance(say, list) else [say]
        return {"when": when, "say": first, "or": [{"say": each} for each in others]}

    return {"script": [rule(when, say) for when, say in rules.items()], **keys}


def grades(drill):
    return {each["name"]: each["grade"] for each in drill.results["swap"]["boundaries"]}


def causes(drill):
    return [(x["kind"], x["cause"], x["blame"]) for x in drill.results["findings"]]
