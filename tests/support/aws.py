"""Stand-ins for AWS on loopback, and boto3 aimed at them."""

import boto3
from botocore.config import Config

SESSION = boto3.Session("drillkit", "no-key", region_name="us-east-1")


def client_of(served, service, url=None, authority=None, **config):
    """It reaches other hosts only through the stand-ins' own proxy."""
    proxies = dict.fromkeys(("http", "https"), served.world.proxy)
    config = Config(proxies=proxies, retries={"total_max_attempts": 1}, **config)
    if authority:
        authority.write_bytes(served.world.site.authority.certificate)
    url = url or served.world.offers["aws.url"]
    return SESSION.client(
        service, endpoint_url=url, verify=authority and str(authority), config=config
    )


def effects_of(served):
    """As a trial would end with them."""
    ledger = served.world.site.ledger
    final = served.result_of(served.world.final_effects(ledger, None, None))
    return [each for each in (*ledger.attempts, *final) if each.disposition == "applied"]
