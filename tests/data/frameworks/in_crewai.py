from pathlib import Path

import job
from crewai.flow.flow import Flow, listen, start
from crewai.state.checkpoint_config import CheckpointConfig


class Order(Flow):
    @start()
    def price(self):
        self.state["note"] = job.price(None)

    @listen(price)
    def charge(self):
        self.state["charge"] = job.charge(self.state["note"])

    @listen(charge)
    def ship(self):
        self.state["shipment"] = job.ship(self.state["charge"])
        return self.state["shipment"]


saved = sorted(Path("checkpoints").rglob("*.json"), key=lambda file: file.stat().st_mtime_ns)
settings = {"location": "checkpoints", "on_events": ["method_execution_finished"]}
restore = CheckpointConfig(restore_from=saved[-1], **settings) if saved else None
flow = Order(checkpoint=CheckpointConfig(**settings), suppress_flow_events=False)
job.report(flow.kickoff(from_checkpoint=restore))
