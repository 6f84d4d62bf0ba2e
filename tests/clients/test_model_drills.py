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
import json, agents, boto3, ollama, openai
from google import genai
from langchain_google_genai import GoogleGenerativeAIEmbeddings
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
ollama.chat(**ask | {"model": "ollama"})
with genai.Client(api_key=None) as gemini:
    gemini.models.generate_content(model="gemini", contents="Hello")
GoogleGenerativeAIEmbeddings(model="vectors", google_api_key=None).embed_query("tea")
options = {}, {"stream_usage": False}, {"base_url": "https://api.deepseek.com"}
print(json.dumps([streams_usage(**each) for each in options]))
"""

UNASKED = """
import json, os, boto3, botocore, dotenv, ollama, openai
from google import genai

def attempt(call):
    try:
        return call()
    except (botocore.exceptions.NoCredentialsError, ConnectionError, ollama.ResponseError) as error:
        return type(error).__name__

dotenv.load_dotenv(".env")
before = dict(os.environ)
bedrock, gemini, azure = boto3.client("bedrock-runtime"), genai.Client(), openai.AzureOpenAI()
bedrock.converse(modelId="bedrock", messages=[{"role": "user", "content": [{"text": "Hello"}]}])
assert dict(os.environ) == before
print(json.dumps([
    sorted(x for x in before if x.startswith(("AWS", "AZURE", "GOOGLE", "GROQ", "OLLAMA"))),
    bedrock.meta.region_name,
    str(azure.base_url),
    azure.api_key == "own",
    attempt(lambda: boto3.client("sqs", endpoint_url="https://sqs.test").list_queues()),
    gemini.models.generate_content(model="gemini", contents="Hello").text,
    attempt(lambda: ollama.chat("ollama", [{"role": "user", "content": "Hello"}]).done) is True,
]))
"""
OWN_VARIABLES = {
    "AWS_DEFAULT_REGION": "eu-west-3",
    "AZURE_OPENAI_API_KEY": "own",
    "AZURE_OPENAI_ENDPOINT": "https://shop.test",
}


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
    assert asked[5:8] == ["ollama", "gemini", "vectors"]
    assert {call.ending for call in history.calls} == {"answered"}


def test_what_the_application_and_the_scenario_say_comes_first_in_cold_and_warm_lives(project):
    reply = {"candidates": [{"content": {"parts": [{"text": "Mine."}]}}]}
    routes = [{"path": "/*/models/*", "reply": reply}]
    own = {"kind": "http", "hosts": "generativelanguage.googleapis.com", "routes": routes}
    scenario = {
        "target": {"command": "python clients.py"},
        "services": {"own": own},
        "expect_refused": "127.0.0.1:11434",
    }
    write_project(project, clients_py=UNASKED, scenario_yaml=json.dumps(scenario))
    (project / ".env").write_text("".join(f"{x}={y}\n" for x, y in OWN_VARIABLES.items()))
    for history in record(project, (), ()):
        assert json.loads(history.last.stdout) == [
            sorted([*OWN_VARIABLES, "AWS_CA_BUNDLE", "AWS_EC2_METADATA_DISABLED"]),
            *("eu-west-3", "https://shop.test/openai/", True, "NoCredentialsError", "Mine.", False),
        ]
        assert [call.asked_for for call in history.calls] == ["bedrock"]
        assert history.last.refused == ("127.0.0.1:11434",)
