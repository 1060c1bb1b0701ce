"""Certified radii: smoothing, defended training, and a model with a deterministic certificate."""

from .approaches import APPROACHES, RETRAINING, Approach, Outcome, approaches, can_retrain, compare
from .certificate import ABSTAIN, Certificate
from .challenge import Challenge, challenge
from .defences import AdversarialTraining, NoiseTraining
from .estimate import paper_estimate
from .lipschitz import train_certifiable
from .run import certify, is_certifiable, own_method
from .sampling import largest_radius
from .sizes import changes_of_size
from .smoothed import Smoothed, smooth
from .smoothing import SMOOTHINGS, GaussianSmoothing, Smoothing, WassersteinSmoothing
from .votes import Demand

__all__ = [
    "ABSTAIN",
    "APPROACHES",
    "RETRAINING",
    "SMOOTHINGS",
    "AdversarialTraining",
    "Approach",
    "Certificate",
    "Challenge",
    "Demand",
    "GaussianSmoothing",
    "NoiseTraining",
    "Outcome",
    "Smoothed",
    "Smoothing",
    "WassersteinSmoothing",
    "approaches",
    "can_retrain",
    "certify",
    "challenge",
    "changes_of_size",
    "compare",
    "is_certifiable",
    "largest_radius",
    "own_method",
    "paper_estimate",
    "smooth",
    "train_certifiable",
]
