"""Blinded reader studies: can a person see what fools the model?"""

from .analysis import ConditionResult, analyse
from .budgets import with_fitted_budget
from .design import Design, Draft
from .intervals import Estimate
from .planner import Plan, plan
from .protocol import Protocol
from .results import Results
from .sitting import Answer, Sitting, View
from .stimuli import prepare
from .store import Reader, Study, lock, open_study, study_names
from .thresholds import Threshold

__all__ = [
    "Answer",
    "ConditionResult",
    "Design",
    "Draft",
    "Estimate",
    "Plan",
    "Protocol",
    "Reader",
    "Results",
    "Sitting",
    "Study",
    "Threshold",
    "View",
    "analyse",
    "lock",
    "open_study",
    "plan",
    "prepare",
    "study_names",
    "with_fitted_budget",
]
