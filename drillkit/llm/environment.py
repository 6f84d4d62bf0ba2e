"""The variables that point the providers' SDKs at the gateway."""

from collections.abc import Collection

DUMMY_KEY = "drillkit-needs-no-key"

# LangChain and the SDK below it each read a variable of their own.
_BASE_URLS = {
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"): "/v1",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"): "",
}
_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")


def client_env(url: str, declared: Collection[str]) -> dict[str, str]:
    """`declared` are the names that the scenario sets itself, and that nothing may outrank."""
    env = {name: DUMMY_KEY for name in _KEYS if name not in declared}
    for names, path in _BASE_URLS.items():
        if not any(name in declared for name in names):
            env |= dict.fromkeys(names, url + path)
    return env
