"""The variables that point the providers' SDKs at the gateway."""

from collections.abc import Collection

from drillkit.llm.declaration import model_apis


def client_env(url: str, declared: Collection[str]) -> dict[str, str]:
    """`declared` are the names that the scenario sets itself, and that nothing may outrank."""
    env: dict[str, str] = {}
    for api in model_apis().values():
        own = {name: value for name, value in api.variables.items() if name not in declared}
        if not any(name in declared for name in api.url_variables):
            own |= dict.fromkeys(api.url_variables, url + api.url_path)
        env = own | env
    return env


def is_client_variable(name: str) -> bool:
    return any(
        name.startswith(api.variable_prefixes) or name in (*api.url_variables, *api.variables)
        for api in model_apis().values()
    )
