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
    url_variables=("AZURE_OPENAI_ENDPOINT",),
    url_path="",
    # The probe supplies the key. Applications with several providers take AZURE_OPENAI_API_KEY as
    # the choice of Azure, and then demand its deployments.
    variables={
        "OPENAI_API_VERSION": API_VERSION,
        # With variables for both, the SDK's module-level client refuses to guess.
        "OPENAI_API_TYPE": "openai",
    },
    variable_prefixes=(),
    default_hosts=("*.openai.azure.com",),
    hosts=r".+\.(cognitiveservices|services\.ai)\.azure\.com",
)
