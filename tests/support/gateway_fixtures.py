"""A world on loopback, and the real clients aimed at its gateway."""

import asyncio
import contextlib
import threading
from pathlib import PurePath

import anthropic
import httpx
import openai
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI

from drillkit.llm.gateway import Gateway
from drillkit.llm.sources import Sources
from drillkit.records.history import Trial
from drillkit.scenario.schema import Scenario
from drillkit.services.ledger import Ledger
from drillkit.services.site import Site
from drillkit.services.stand_ins import StandIns

APIS = ("chat", "responses", "messages")
CENTS = {"type": "object", "properties": {"cents": {"type": "integer"}}, "required": ["cents"]}
SCRIPT = [
    {"when": "Which queue", "say": "The billing queue, naturellement ✓"},
    {"when": "How much", "say": {"cents": 2500}},
    {"when": "came back", "call": {"name": "refund", "arguments": {"cents": 2500}}},
    {
        "when": "both parcels",
        "say": "Refunding both.",
        "call": [{"name": "refund", "arguments": {"cents": cents}} for cents in (4100, 900)],
    },
    {"when": "refunded", "say": "Done."},
]


class Witness:
    def __init__(self, aim, number):
        self.number, self.process = number, ""
        self.aim, self.is_doomed, self.points, self.refused = aim, False, [], []
        self.aim_reached = threading.Event()
        self.at_each_point = lambda passing: None

    def maker_of(self, origin):
        return self.task_behind(origin), (), None

    def task_behind(self, origin):
        return "node"

    def is_saving(self, origin):
        return False

    def has_lost(self, origin):
        return False

    def claim_to(self, origin):
        return True, 0, ()

    def has_begun(self, tasks):
        return False

    async def pass_through(self, point, origin, passing):
        self.points.append(point.name)
        self.at_each_point(passing)
        if point.name == self.aim:
            self.is_doomed = True
            self.aim_reached.set()

    def refuse(self, address):
        self.refused.append(address)


class Served:
    """One world's gateway, as a test sees it."""

    def __init__(self, world, loop, http):
        self.world, self.url, self._loop, self.http = world, world.offers["gateway.url"], loop, http

    @property
    def calls(self):
        return self.world.site.ledger.calls

    def new_trial(self, aim=None, **trial):
        self.new_life(aim, Ledger(Trial(name="t", hash_seeds=(), **trial)))

    def new_life(self, aim=None, ledger=None):
        site = self.world.site
        self.witness = Witness(aim, (ledger or site.ledger).turn + 1)
        self._in_loop(lambda: site.open_up(ledger or site.ledger, self.witness))

    def kill(self):
        self._in_loop(self.world.site.hang_up)

    def post(self, path, **body):
        return self.http.post(f"{self.url}/v1{path}", json={"model": "asked"} | body)

    def openai(self, client=openai.OpenAI):
        return client(base_url=f"{self.url}/v1", api_key="none", max_retries=0)

    def anthropic(self, client=anthropic.Anthropic):
        return client(base_url=self.url, api_key="none", max_retries=0)

    def langchain(self, api, thinking=False, **options):
        options |= {"api_key": "none", "max_retries": 0}
        if api == "messages":
            options |= {"thinking": {"type": "enabled", "budget_tokens": 1024}} if thinking else {}
            return ChatAnthropic(model="asked", base_url=self.url, max_tokens=2048, **options)
        options |= {"reasoning": {"effort": "low"}} if thinking else {}
        options |= {"use_responses_api": api == "responses", "stream_usage": True}
        return ChatOpenAI(model="asked", base_url=f"{self.url}/v1", **options)

    def cut_the_next_batch(self):
        def cut(passing):
            if "is-a-batch" in passing.traits:
                passing.is_partial, self.witness.at_each_point = True, lambda passing: None

        self.witness.at_each_point = cut

    def result_of(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def _in_loop(self, action):
        async def act():
            action()

        self.result_of(act())


@contextlib.contextmanager
def serving(folder):
    """Gives a function from a scenario's keys to its gateway."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    http = httpx.Client(trust_env=False)
    sites, all_sources = [], []

    def serve(sources=None, network="127.0.0.0/8", aim=None, backends=None, **keys):
        scenario = Scenario(name="t", target={"command": "x"}, **keys)
        all_sources.append(sources or Sources(folder, folder, (), None))
        site = Site("127.0.0.1", network, backends=backends)
        world = StandIns(scenario, site, Gateway(scenario, all_sources[-1], site))
        asyncio.run_coroutine_threadsafe(world.start(PurePath("/")), loop).result()
        sites.append(world.site)
        served = Served(world, loop, http)
        served.new_trial(aim)
        return served

    async def close():
        for site in sites:
            site.close()
        for sources in all_sources:
            await sources.aclose()
        await asyncio.gather(
            *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
        )

    try:
        yield serve
    finally:
        http.close()
        asyncio.run_coroutine_threadsafe(close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
    assert [site.failure for site in sites if site.failure] == []
