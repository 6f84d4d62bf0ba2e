"""The variables that a life starts with."""

import os

from drillkit.frameworks import frameworks
from drillkit.llm.environment import TELEMETRY_OFF, client_env
from drillkit.runtimes.base import Image
from drillkit.scenario.schema import GATEWAY
from drillkit.scenario.templates import expand
from drillkit.services.stand_ins import StandIns
from drillkit.target.import_path import place_of
from drillkit.target.probe_folder import AUTHORITY
from drillkit.target.target import Surroundings, Target, search_path
from drillkit.workspace.workspace import HOME, TMP

_DEFAULTS = {
    # Or an editable install would get __pycache__ in the user's folder.
    "PYTHONDONTWRITEBYTECODE": "1",
    "NODE_USE_ENV_PROXY": "1",
    "OTEL_SDK_DISABLED": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_PROXY_NAMES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
_NO_PROXY_NAMES = ("no_proxy", "NO_PROXY")
_ROOTS_NAMES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    "AWS_CA_BUNDLE",
)


def seal() -> list[str]:
    """The variables that keep a process in, and so must reach each of its children."""
    network = *_PROXY_NAMES, *_NO_PROXY_NAMES, *_ROOTS_NAMES
    return [*network, *_quiet(), *TELEMETRY_OFF, "PYTHONUSERBASE"]


def _quiet() -> dict[str, str]:
    own = {name: x for each in frameworks().values() for name, x in each.telemetry_off.items()}
    return _DEFAULTS | own


def environment(target: Target, around: Surroundings, stand_ins: StandIns) -> dict[str, str]:
    declared, platform, trial = target.spec.env, target.platform, around.trial
    env = {
        **(target.graph.env if target.graph else {}),
        **({} if isinstance(platform, Image) else {"PATH": search_path(platform)}),
        "PYTHONUSERBASE": str(platform.user_base),
        "HOME": str(trial / HOME),
        "TMPDIR": str(trial / TMP / around.subfolder),
        **_quiet(),
        **dict.fromkeys(_PROXY_NAMES, stand_ins.proxy),
        **dict.fromkeys(_NO_PROXY_NAMES, ",".join(stand_ins.past_the_proxy)),
        **dict.fromkeys(_ROOTS_NAMES, str(around.probe_folder / AUTHORITY)),
        **client_env(around.offers[f"{GATEWAY}.url"], {*declared, *target.passed_env}),
        **stand_ins.variables({*declared, *target.passed_env}),
        **target.passed_env,
        **{name: expand(value, around.offers.__getitem__) for name, value in declared.items()},
    }
    own, in_place = [], target.imports_in_place
    for entry in filter(None, env.get("PYTHONPATH", "").split(os.pathsep)):
        own.append(target.in_copy(entry, trial))
        if entry in in_place:  # Second, since a run may make a folder of that name.
            own.append(str(in_place[entry]))
        elif ".." in entry.split("/") and not target.image:  # It may lead back in by name.
            own.append(target.in_copy(str(place_of(entry, target.spec, target.project)), trial))
    # Code that is installed from the user's folder must run from the copy too.
    for entry in map(str, platform.import_path):
        if (copy := target.in_copy(entry, trial)) != entry or isinstance(platform, Image):
            own.append(copy)
    return env | {"PYTHONPATH": os.pathsep.join([str(around.probe_folder), *dict.fromkeys(own)])}
