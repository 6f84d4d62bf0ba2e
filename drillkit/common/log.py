"""drillkit's one logger. It is one, so that one filter can take the secrets out of all it says."""

import logging

log = logging.getLogger("drillkit.drill")
log.addHandler(logging.NullHandler())
