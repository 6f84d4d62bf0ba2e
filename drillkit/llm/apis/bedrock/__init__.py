"""Amazon Bedrock's Converse API."""

from drillkit.common.regions import AWS_REGIONS
from drillkit.llm.apis.bedrock import bodies, stream
from drillkit.llm.declaration import Chat, ModelApi, Rules
from drillkit.llm.formats import openai
from drillkit.llm.ids import random_id

_MODEL = "/model/(?P<model>.+)"  # An ARN has slashes.

MODEL_API = ModelApi(
    rank=5,
    endpoints=(
        Chat(f"{_MODEL}/converse"),
        Chat(f"{_MODEL}/converse-stream", defaults={"stream": True}),
    ),
    read_request=bodies.read_request,
    write_reply=bodies.write_reply,
    write_stream=stream.write_stream,
    stream_type="application/vnd.amazon.eventstream",
    write_error=lambda refusal: {"message": str(refusal)},
    error_headers=lambda refusal: {"x-amzn-ErrorType": "ValidationException"},
    recognises=lambda path, headers: path.startswith(("/model/", "/guardrail/")),
    upstream_path="/model/{model}/converse",
    upstream_headers=openai.headers,  # A Bedrock API key is a bearer token too.
    write_request=bodies.write_request,
    read_reply=bodies.read_reply,
    with_thoughts=bodies.with_thoughts,
    settings={
        "inferenceConfig.maxTokens": "max_tokens",
        "inferenceConfig.temperature": "temperature",
        "inferenceConfig.topP": "top_p",
        "inferenceConfig.stopSequences": "stop",
        "outputConfig.effort": "effort",
        **{f"additionalModelRequestFields.{key}": None for key in bodies.THINKING},
    },
    variables={"AWS_EC2_METADATA_DISABLED": "true"},
    default_hosts=[f"bedrock-runtime.{region}.amazonaws.com" for region in AWS_REGIONS],
    hosts=r"bedrock-runtime(-fips)?\.[a-z0-9-]+\.amazonaws\.com",
    providers={
        "bedrock": Rules(
            "bedrock",
            lambda _: random_id("tooluse_", 22),
            context_tokens=1_000_000,
            call_ids="[a-zA-Z0-9_.:-]{1,64}",
            foreign_thinking="refuse",
        )
    },
    no_result="Expected toolResult blocks at messages.content for the following Ids: {}",
    no_call="The number of toolResult blocks at messages.content exceeds the number of toolUse "
    "blocks of previous turn: {}",
    foreign_thought=bodies.foreign_thought,
)
