"""A `graph:` target: where its code is, and what its driver is told."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Self

from pydantic import JsonValue

from drillkit.common.errors import SetupError
from drillkit.records.paths import RunPath
from drillkit.scenario.keys import target
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.reading.env_files import read_env_file
from drillkit.scenario.reading.langgraph_json import FILE, LangGraphJson, read_langgraph_json
from drillkit.scenario.templates import fill
from drillkit.services.stand_ins import STORE_FILE
from drillkit.workspace.workspace import KEPT

DRIVER = "run_graph.py"
_THREAD = "drill"


@dataclass(frozen=True)
class Graph:
    spec: target.Target
    source: str
    """A file or module, a colon, and a name."""
    import_path: list[str]
    env: Mapping[str, str]
    """What LangGraph's server would set."""

    @classmethod
    def resolve(cls, spec: target.Target, folder: Path) -> Self:
        settings = read_langgraph_json(folder)
        source = _source(spec.graph or "", settings)
        where = source.rpartition(":")[0]
        if where.endswith(".py") and not spec.has_image and not (folder / where).is_file():
            raise SetupError(f"the graph's file is missing: {folder / where}")
        env = settings.env
        env = read_env_file(folder / env) if isinstance(env, str) else env
        return cls(spec, source, settings.import_path(), env)

    @property
    def package(self) -> str:
        """Where the graph is named by its module, the top of that."""
        where = self.source.rpartition(":")[0]
        return "" if where.endswith(".py") else where.partition(".")[0]

    def orders(self, trial: PurePath, offers: Mapping[str, str], path: RunPath) -> JsonValue:
        spec = self.spec
        given = spec.config.get("configurable")
        configurable = {"thread_id": _THREAD} | (given if isinstance(given, dict) else {})
        arguments: JsonValue = {
            "input": {} if spec.input is None else spec.input,
            "context": spec.context,
            "config": spec.config | {"configurable": configurable},
        }
        filled = fill(arguments, offers.__getitem__)
        assert isinstance(filled, dict)
        return filled | {
            "source": self.source,
            "import_path": [*self.import_path],
            "durability": spec.durability,
            "approvals": [each.model_dump() for each in spec.approvals],
            "choices": {**path.choices},
            "checkpoints": str(trial / KEPT / "checkpoints.db"),
            "store": str(trial / KEPT / PurePath(STORE_FILE).name),
        }


def _source(graph: str, settings: LangGraphJson) -> str:
    if graph in settings.graphs:
        return settings.graphs[graph]
    if ":" in graph:
        return graph
    if settings.graphs and not graph.endswith(".py"):
        raise SetupError(f"{FILE}: {unknown('graph', graph, list(settings.graphs))}")
    raise SetupError(
        f"the graph {graph!r} must be a file and a name in it, as in pipeline.py:builder, or a "
        f"name in a {FILE} beside the scenario"
    )
