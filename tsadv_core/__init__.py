"""Attack, measure and certify time-series classifiers."""

from .certify import Certificate, GaussianSmoothing, WassersteinSmoothing, certify, smooth
from .data.dataset import Dataset
from .data.loading import load_dataset
from .errors import Cancelled, InputError
from .inference import accuracy, logits, predict

__all__ = [
    "Cancelled",
    "Certificate",
    "Dataset",
    "GaussianSmoothing",
    "InputError",
    "WassersteinSmoothing",
    "accuracy",
    "certify",
    "load_dataset",
    "logits",
    "predict",
    "smooth",
]
