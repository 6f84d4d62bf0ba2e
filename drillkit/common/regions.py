"""The regions of AWS, whose hosts are known by name."""

_BY_AREA = {
    "af": "south-1",
    "ap": "east-2 northeast-1 northeast-2 northeast-3 south-1 south-2 southeast-1 southeast-2 "
    "southeast-3 southeast-4 southeast-5 southeast-7",
    "ca": "central-1 west-1",
    "eu": "central-1 central-2 north-1 south-1 south-2 west-1 west-2 west-3",
    "il": "central-1",
    "me": "central-1 south-1",
    "mx": "central-1",
    "sa": "east-1",
    "us": "east-1 east-2 west-1 west-2 gov-east-1 gov-west-1",
}

AWS_REGIONS = tuple(f"{area}-{x}" for area, regions in _BY_AREA.items() for x in regions.split())
