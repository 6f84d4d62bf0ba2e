"""Targets that use the providers' clients as they come, in sealed trials."""

import json

from drilling import ONE_HASH_SEED, write_project
from gateway_fixtures import SCRIPT
from recording import record

PIPELINE = """
import json, os, sqlite3, urllib.request
from langchain_aws import ChatBedrockConverse
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama
from langchain_openai import AzureChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

def refund(cents: int):
    "Refund an order."

MODELS = {
    "gemini": ChatGoogleGenerativeAI(model="gemini-3-flash"),
    "bedrock": ChatBedrockConverse(model="amazon.nova-pro-v1:0"),
    "ollama": ChatOllama(
        model="qwen3:8b", base_url="http://localhost:11434", validate_model_on_init=True
    ),
    "azure": AzureChatOpenAI(azure_deployment="large", azure_endpoint="https://shop.openai.azure.com"),
}

def go_on(threads):
    return {x: [*threads[x], MODELS[x].bind_tools([refund]).invoke(threads[x])] for x in MODELS}

def decide(state):
    return go_on({name: [HumanMessage("It came back.")] for name in MODELS})

def pay(state):
    calls = {name: state[name][-1].tool_calls[0] for name in MODELS}
    for name, call in calls.items():
        body, key = json.dumps(call["args"]).encode(), {"Idempotency-Key": call["id"]}
        urllib.request.urlopen(urllib.request.Request(f"{os.environ['API']}/{name}", body, key))
    results = {x: ToolMessage("refunded", tool_call_id=calls[x]["id"]) for x in MODELS}
    return go_on({x: [*state[x], results[x]] for x in MODELS})

saver = SqliteSaver(sqlite3.connect("checkpoints.db", check_same_thread=False))
graph = StateGraph(dict).add_sequence([decide, pay]).add_edge(START, "decide").compile(saver)
thread = {"configurable": {"thread_id": "1"}}
done = graph.invoke(None if saver.get_tuple(thread) else {}, thread, durability="sync")
print(json.dumps({name: each[-1].text for name, each in done.items()}))
"""

CLIENTS = """
import json, agents, boto3, openai
from langchain_openai import AzureOpenAIEmbeddings, ChatOpenAI

def streams_usage(**options):
    return any(each.usage_metadata for each in ChatOpenAI(**options).stream("Hello"))

ask = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
openai.chat.completions.create(**ask | {"model": "module"})
openai.AzureOpenAI().chat.completions.create(**ask | {"model": "azure"})
AzureOpenAIEmbeddings(model="embedder").embed_query("tea")
boto3.client("bedrock-runtime", endpoint_url="https://bedrock-runtime.eu-west-1.amazonaws.com").converse(
    modelId="bedrock", messages=[{"role": "user", "content": [{"text": "Hello"}]}]
)
agents.Runner.run_sync(agents.Agent(name="clerk", model="agent"), "Hello")
agents.flush_traces()
options = {}, {"stream_usage": False}, {"base_url": "https://api.deepseek.com"}
print(json.dumps([streams_usage(**each) for each in options]))
"""


def test_threads_of_four_providers_go_on_through_a_kill_and_a_swap(project, trial):
    scenario = {
        "target": {"command": "python pipeline.py", "env": {"API": "${api.url}"} | ONE_HASH_SEED},
        "services": {"api": {"kind": "http", "idempotency": "stripe"}},
        "models": {"old": {"script": SCRIPT}, "new": {"script": SCRIPT}},
        "swap": {"from": "old", "to": "new"},
    }
    write_project(project, pipeline_py=PIPELINE, scenario_yaml=json.dumps(scenario))
    done = trial("applied:pay:api:POST:/azure", swap=True)
    assert (done.status, done.found()) == (0, [])
    (swapped,) = (each for each in done.results["trials"] if each["swap"] == "resume")
    calls = done.history(swapped["name"])["calls"]
    assert [(x["model"], x["text"]) for x in calls] == [("old", "")] * 4 + [("new", "Done.")] * 4


def test_clients_act_as_they_do_at_their_providers_and_call_nothing_else(project):
    scenario = {"target": {"command": "python clients.py"}}
    write_project(project, clients_py=CLIENTS, scenario_yaml=json.dumps(scenario))
    (history,) = record(project, ())
    assert (history.last.stdout, history.last.refused) == ("[true, false, false]\n", ())
    asked = [call.asked_for for call in history.calls]
    assert asked[:5] == ["module", "azure", "embedder", "bedrock", "agent"]
    assert {call.ending for call in history.calls} == {"answered"}
