"""Auditing a model: a pre-flight check, many attacks, checks on those attacks, and sweeps."""

from .checks import Check
from .preflight import Preflight, preflight
from .report import Audit
from .run import AuditSettings, audit
from .sweep import SweepResult, sweep

__all__ = [
    "Audit",
    "AuditSettings",
    "Check",
    "Preflight",
    "SweepResult",
    "audit",
    "preflight",
    "sweep",
]
