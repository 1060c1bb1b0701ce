"""Certified radii: smoothing, defended training, and models with a deterministic certificate."""

from .certificate import ABSTAIN, Certificate
from .run import certify
from .sampling import largest_radius
from .smoothed import Smoothed, smooth
from .smoothing import SMOOTHINGS, GaussianSmoothing, Smoothing, WassersteinSmoothing

__all__ = [
    "ABSTAIN",
    "SMOOTHINGS",
    "Certificate",
    "GaussianSmoothing",
    "Smoothed",
    "Smoothing",
    "WassersteinSmoothing",
    "certify",
    "largest_radius",
    "smooth",
]
