"""Blinded reader studies: can a person see what fools the model?"""

from .analysis import ConditionResult, analyse
from .intervals import Estimate
from .planner import Plan, plan
from .protocol import Protocol

__all__ = ["ConditionResult", "Estimate", "Plan", "Protocol", "analyse", "plan"]
