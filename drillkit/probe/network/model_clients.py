"""Has model clients act as they do at their providers, where the gateway's address changes that."""

import functools
import os
from collections.abc import Callable
from typing import Any

from ..imports import when_imported

_OWN_URL = "DRILLKIT_OPENAI_URL"  # Set only if the scenario leaves OpenAI's address to drillkit.
_URL_OPTIONS = ("base_url", "openai_api_base")
_CLIENT_OPTIONS = ("openai_proxy", "http_client", "http_async_client")
_AZURE_LOGINS = ("api_key", "azure_ad_token", "azure_ad_token_provider")


def install() -> None:
    when_imported("openai.lib.azure", _give_azure_a_key)
    when_imported("langchain_openai.embeddings.azure", _keep_openais_url_from_azure)
    when_imported("langchain_openai.chat_models.base", _keep_streamed_usage)
    when_imported("langchain_ollama._utils", _accept_any_ollama_model)


def _give_azure_a_key(module: Any) -> None:
    """A variable would do, but many applications take that one as the choice of Azure."""

    def build(init: Callable[..., None], client: Any, options: dict[str, Any]) -> None:
        has_login = any(options.get(name) is not None for name in _AZURE_LOGINS)
        if not (has_login or os.environ.get("AZURE_OPENAI_API_KEY")):
            options["api_key"] = os.environ.get("OPENAI_API_KEY")
        init(**options)

    for name in ("AzureOpenAI", "AsyncAzureOpenAI"):
        _around_init(getattr(module, name, None), build)


def _keep_openais_url_from_azure(module: Any) -> None:
    """It reads OPENAI_API_BASE too, and then refuses to have two addresses."""

    def build(init: Callable[..., None], embedder: Any, options: dict[str, Any]) -> None:
        if _is_own("OPENAI_API_BASE") and options.keys().isdisjoint(_URL_OPTIONS):
            options["base_url"] = None
        init(**options)

    _around_init(getattr(module, "AzureOpenAIEmbeddings", None), build)


def _keep_streamed_usage(module: Any) -> None:
    """LangChain asks for a stream's usage only at OpenAI's own address."""

    def build(init: Callable[..., None], model: Any, options: dict[str, Any]) -> None:
        init(**options)
        is_default = not any(options.get(name) for name in (*_URL_OPTIONS, *_CLIENT_OPTIONS))
        is_at_openai = is_default and _is_own("OPENAI_API_BASE") and _is_own("OPENAI_BASE_URL")
        if is_at_openai and getattr(model, "stream_usage", False) is None:
            model.stream_usage = True

    _around_init(getattr(module, "ChatOpenAI", None), build)


def _accept_any_ollama_model(module: Any) -> None:
    """It looks for its model in a list, and the gateway serves more names than it can list."""
    module.validate_model = lambda *_, **__: None


def _is_own(variable: str) -> bool:
    return _OWN_URL in os.environ and os.environ.get(variable) == os.environ[_OWN_URL]


def _around_init(
    cls: Any, build: Callable[[Callable[..., None], Any, dict[str, Any]], None]
) -> None:
    """`cls` is None in a version that lacks it."""
    if cls is None:
        return
    init = cls.__init__

    @functools.wraps(init)
    def init_for_the_gateway(self: Any, /, *args: Any, **options: Any) -> None:
        build(functools.partial(init, self, *args), self, options)

    cls.__init__ = init_for_the_gateway
