"""Lets model clients be built with no key, and act as they do at their providers.

Dummies go in as arguments. As variables they would hide the application's `.env`, and switch on
code that looks at which keys are set.
"""

import functools
import os
from collections.abc import Callable
from typing import Any

from ..imports import when_imported

Options = dict[str, Any]

_DUMMY = "drillkit-needs-no-key"
_GEMINI = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
_KEYED = {
    "google.genai.client": (("Client",), _GEMINI),
    "groq": (("Groq", "AsyncGroq"), ("GROQ_API_KEY",)),
    "langchain_deepseek": (("ChatDeepSeek",), ("DEEPSEEK_API_KEY",)),
    "langchain_fireworks": (("ChatFireworks", "FireworksEmbeddings"), ("FIREWORKS_API_KEY",)),
    "langchain_google_genai": (
        ("ChatGoogleGenerativeAI", "GoogleGenerativeAIEmbeddings"),
        _GEMINI,
    ),
    "langchain_mistralai": (("ChatMistralAI", "MistralAIEmbeddings"), ("MISTRAL_API_KEY",)),
    "langchain_openrouter": (("ChatOpenRouter",), ("OPENROUTER_API_KEY",)),
    "langchain_together": (("ChatTogether", "TogetherEmbeddings"), ("TOGETHER_API_KEY",)),
    "langchain_xai": (("ChatXAI",), ("XAI_API_KEY",)),
}
"""By module: the clients that demand a key, and the variables in which they look for one."""

_VERTEX_OPTIONS = ("vertexai", "enterprise", "credentials", "project")
_VERTEX_SWITCHES = ("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE")
_AZURE_LOGINS = (
    *("api_key", "azure_ad_token", "azure_ad_token_provider"),
    *("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
)
_AZURE_VERSION = "2025-04-01-preview"
_URL_OPTIONS = ("base_url", "openai_api_base")
_CLIENT_OPTIONS = ("openai_proxy", "http_client", "http_async_client")


def install(gateway: str) -> None:
    for name, (clients, variables) in _KEYED.items():
        when_imported(name, functools.partial(_give_a_key, clients, variables))
    when_imported("botocore.session", _give_bedrock_a_login)
    when_imported("openai.lib.azure", functools.partial(_give_azure_a_login, gateway))
    when_imported("langchain_openai.embeddings.azure", functools.partial(_hide_openai, gateway))
    when_imported("langchain_openai.chat_models.base", functools.partial(_stream_usage, gateway))
    when_imported("langchain_ollama._utils", _accept_any_ollama_model)


def _give_a_key(clients: tuple[str, ...], variables: tuple[str, ...], module: Any) -> None:
    def build(init: Callable[..., None], client: Any, options: Options) -> None:
        # LangChain takes a key under the provider's name too, such as `xai_api_key`.
        keys = [name for name in options if name.endswith("api_key")] or ["api_key"]
        is_for_vertex = variables == _GEMINI and _is_for_vertex(options)
        if not (is_for_vertex or _has(options, *keys, *variables)):
            options[keys[0]] = _DUMMY
        init(**options)

    _around_init(module, clients, build)


def _is_for_vertex(options: Options) -> bool:
    is_switched = any(os.environ.get(x, "").lower() in ("true", "1") for x in _VERTEX_SWITCHES)
    return is_switched or _has(options, *_VERTEX_OPTIONS)


def _give_bedrock_a_login(module: Any) -> None:
    """Clients of AWS's other services get none."""
    create = module.Session.create_client

    @functools.wraps(create)
    def create_client(
        session: Any, service_name: str, region_name: str | None = None, *args: Any, **options: Any
    ) -> Any:
        if service_name in ("bedrock", "bedrock-runtime") and not args:
            config = options.get("config") or session.get_default_client_config()
            region_name = region_name or getattr(config, "region_name", None)
            region_name = region_name or session.get_config_variable("region") or "us-east-1"
            if not (options.get("aws_access_key_id") or session.get_credentials()):
                options |= {"aws_access_key_id": _DUMMY, "aws_secret_access_key": _DUMMY}
        return create(session, service_name, region_name, *args, **options)

    module.Session.create_client = create_client


def _give_azure_a_login(gateway: str, module: Any) -> None:
    def build(init: Callable[..., None], client: Any, options: Options) -> None:
        if not _has(options, *_AZURE_LOGINS):
            options["api_key"] = _DUMMY
        if not _has(options, "api_version", "OPENAI_API_VERSION"):
            options["api_version"] = _AZURE_VERSION
        if not _has(options, "azure_endpoint", "base_url", "AZURE_OPENAI_ENDPOINT"):
            options["azure_endpoint"] = gateway
        init(**options)

    _around_init(module, ("AzureOpenAI", "AsyncAzureOpenAI"), build)


def _hide_openai(gateway: str, module: Any) -> None:
    """Azure's embedder reads OPENAI_API_BASE too, and then refuses to have two addresses."""

    def build(init: Callable[..., None], embedder: Any, options: Options) -> None:
        if _lead_to(gateway, "OPENAI_API_BASE") and options.keys().isdisjoint(_URL_OPTIONS):
            options["base_url"] = None
        init(**options)

    _around_init(module, ("AzureOpenAIEmbeddings",), build)


def _stream_usage(gateway: str, module: Any) -> None:
    """LangChain asks for a stream's usage only at OpenAI's own address."""

    def build(init: Callable[..., None], model: Any, options: Options) -> None:
        init(**options)
        is_default = not _has(options, *_URL_OPTIONS, *_CLIENT_OPTIONS)
        is_at_openai = is_default and _lead_to(gateway, "OPENAI_API_BASE", "OPENAI_BASE_URL")
        if is_at_openai and getattr(model, "stream_usage", False) is None:
            model.stream_usage = True

    _around_init(module, ("ChatOpenAI",), build)


def _accept_any_ollama_model(module: Any) -> None:
    """It looks for its model in a list, and the gateway serves more names than it can list."""
    module.validate_model = lambda *_, **__: None


def _has(options: Options, *names: str) -> bool:
    """A name in capitals is a variable's, and any other an option's."""
    return any((os.environ if name.isupper() else options).get(name) for name in names)


def _lead_to(gateway: str, *variables: str) -> bool:
    return all(os.environ.get(name) == f"{gateway}/v1" for name in variables)


def _around_init(
    module: Any, names: tuple[str, ...], build: Callable[[Callable[..., None], Any, Options], None]
) -> None:
    def wrapped(init: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(init)
        def init_for_the_gateway(self: Any, /, *args: Any, **options: Any) -> None:
            build(functools.partial(init, self, *args), self, options)

        return init_for_the_gateway

    for name in names:
        if cls := getattr(module, name, None):  # A version may lack it.
            cls.__init__ = wrapped(cls.__init__)
