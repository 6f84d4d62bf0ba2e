"""What a framework's adapter is written with. Other packages import it as `drillkit.adapters`."""

from ..core import Probe, saving
from .declaration import Framework, FrameworkAdvice, Usage
from .flow import Flow, is_nested, within
from .hooks import install_hooks

__all__ = [
    "Flow",
    "Framework",
    "FrameworkAdvice",
    "Probe",
    "Usage",
    "install_hooks",
    "is_nested",
    "saving",
    "within",
]
