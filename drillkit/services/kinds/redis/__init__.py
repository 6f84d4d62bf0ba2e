"""A real Redis server, empty for each trial, and the queues that live in one."""

from drillkit.services.kind import Kind
from drillkit.services.kinds.redis.keys import RedisService
from drillkit.services.kinds.redis.server import open_servers
from drillkit.services.kinds.redis.stand_in import RedisStandIn

SERVICE = Kind(RedisService, RedisStandIn, open_servers, shows_every_change=True)
