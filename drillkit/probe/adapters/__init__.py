"""What a framework's adapter is written with. Other packages import it as `drillkit.adapters`."""

from ..core import Probe, saving
from .declaration import Advice, Framework, Usage
from .flow import Flow, is_nested, within
from .hooks import install_hooks

__all__ = [
    "Advice",
    "Flow",
    "Framework",
    "Probe",
    "Usage",
    "install_hooks",
    "is_nested",
    "saving",
    "within",
]
