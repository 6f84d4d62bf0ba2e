"""Chat completions under other paths and another header, made from drillkit's own declaration."""

from dataclasses import replace

from drillkit.model_apis import CHAT_COMPLETIONS, Chat

MODEL_API = replace(
    CHAT_COMPLETIONS,
    rank=100,
    endpoints=(Chat("/deployments/(?P<model>[^/]+)/chat/completions"),),
    upstream_path="/deployments/{model}/chat/completions",
    upstream_headers=lambda key: {"api-key": key} if key else {},
    url_variables=("DEPLOYED_URL",),
    url_path="",
)
