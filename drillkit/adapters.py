"""What the adapter of a framework imports, besides the standard library.

An adapter also runs inside the target, which need not have drillkit. There the probe answers for
this module.
"""

from drillkit.probe.adapters import *  # noqa: F403
from drillkit.probe.adapters import __all__ as __all__
