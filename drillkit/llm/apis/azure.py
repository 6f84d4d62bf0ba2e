"""Chat completions and embeddings at Azure OpenAI, where the path names the model's deployment."""

from dataclasses import replace

from drillkit.llm.apis import chat
from drillkit.llm.declaration import Chat, Listing
from drillkit.llm.formats.listing import write_page

API_VERSION = "2025-04-01-preview"
_DEPLOYMENT = "/openai/deployments/(?P<model>[^/]+)"


def headers(key: str | None) -> dict[str, str]:
    return {"api-key": key} if key else {}


MODEL_API = replace(
    chat.MODEL_API,
    rank=7,
    endpoints=(
        Chat(f"{_DEPLOYMENT}/chat/completions"),
        replace(
            chat.EMBEDDINGS,
            path=f"{_DEPLOYMENT}/embeddings",
            upstream_path=f"/deployments/{{model}}/embeddings?api-version={API_VERSION}",
            upstream_headers=headers,
        ),
        Listing("/openai/models", write_page),
    ),
    upstream_path=f"/deployments/{{model}}/chat/completions?api-version={API_VERSION}",
    upstream_headers=headers,
    passed_query=("api-version",),
    url_variables=(),
    variables={},
    variable_prefixes=("AZURE_OPENAI_",),
    default_hosts=("*.openai.azure.com",),
    hosts=r".+\.(cognitiveservices|services\.ai)\.azure\.com",
)
