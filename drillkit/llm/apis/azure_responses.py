"""The Responses API at Azure OpenAI. Its SDK and hosts are those of Azure's chat completions."""

from dataclasses import replace

from drillkit.llm.apis import azure, responses
from drillkit.llm.declaration import Chat

MODEL_API = replace(
    responses.MODEL_API,
    rank=8,
    endpoints=(Chat("/openai(?:/deployments/[^/]+)?/responses"),),
    upstream_path=f"/responses?api-version={azure.API_VERSION}",
    upstream_headers=azure.headers,
    passed_query=azure.MODEL_API.passed_query,
)
