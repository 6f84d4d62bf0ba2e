"""The variables that point the providers' SDKs at the gateway, and at nothing else."""

from collections.abc import Collection

from drillkit.llm.declaration import model_apis

# Libraries around models call home, and a call that is refused makes a drill inconclusive.
TELEMETRY_OFF = {
    "AGNO_TELEMETRY": "false",
    "ANONYMIZED_TELEMETRY": "false",  # Chroma and browser-use
    "DO_NOT_TRACK": "1",  # Hugging Face, among others
    "HAYSTACK_TELEMETRY_ENABLED": "False",  # Version 1 takes no other spelling.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MEM0_TELEMETRY": "false",
}


def client_env(url: str, declared: Collection[str]) -> dict[str, str]:
    """`declared` are the names that the scenario sets itself, and that nothing may outrank."""
    env: dict[str, str] = {}
    for api in model_apis().values():
        own = {name: value for name, value in api.variables.items() if name not in declared}
        if not any(name in declared for name in api.url_variables):
            own |= dict.fromkeys(api.url_variables, url + api.url_path)
        env = own | env
    return {name: x for name, x in TELEMETRY_OFF.items() if name not in declared} | env


def is_client_variable(name: str) -> bool:
    return any(
        name.startswith(api.variable_prefixes) or name in (*api.url_variables, *api.variables)
        for api in model_apis().values()
    )
