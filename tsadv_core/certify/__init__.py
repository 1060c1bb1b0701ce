"""Certified radii: smoothing, defended training, and a model with a deterministic certificate."""

from .certificate import ABSTAIN, Certificate
from .defences import AdversarialTraining, NoiseTraining
from .estimate import paper_estimate
from .lipschitz import train_certifiable
from .run import certify, is_certifiable, own_method
from .sampling import largest_radius
from .smoothed import Smoothed, smooth
from .smoothing import SMOOTHINGS, GaussianSmoothing, Smoothing, WassersteinSmoothing

__all__ = [
    "ABSTAIN",
    "SMOOTHINGS",
    "AdversarialTraining",
    "Certificate",
    "GaussianSmoothing",
    "NoiseTraining",
    "Smoothed",
    "Smoothing",
    "WassersteinSmoothing",
    "certify",
    "is_certifiable",
    "largest_radius",
    "own_method",
    "paper_estimate",
    "smooth",
    "train_certifiable",
]
