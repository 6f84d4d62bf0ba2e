"""Whose connections go with a process of a system."""

import asyncio

from gateway_fixtures import Witness

from drillkit.services.ledger import Ledger, Likelihood
from drillkit.services.site import Site


def test_the_end_of_one_process_does_not_wait_for_a_connection_that_is_still_silent():
    async def run():
        site, ledger, has_begun = Site("127.0.0.1", "127.0.0.0/8"), Ledger(), asyncio.Event()
        for witness in (client := Witness(None, 0), Witness(None, 0)):
            witness.claim_to = lambda origin: Likelihood(True, 0, ())
            site.open_up(ledger, witness)

        async def echo(reader, writer):
            has_begun.set()
            writer.write(await reader.readline())

        reader, writer = await asyncio.open_connection(site.host, site.listen_for_streams(echo))
        await has_begun.wait()
        await site.hang_up_on(client)
        writer.write(b"still here\n")
        heard = await reader.readline()
        writer.close()
        site.close()
        return heard

    assert asyncio.run(run()) == b"still here\n"
