"""Attack, measure and certify time-series classifiers."""

from .certify import Certificate, GaussianSmoothing, WassersteinSmoothing, certify, smooth
from .data.dataset import Dataset
from .data.loading import load_dataset
from .errors import Cancelled, InputError
from .inference import accuracy, logits, predict
from .models import Recipe, import_model, is_stored, load_model, save_model, train

__all__ = [
    "Cancelled",
    "Certificate",
    "Dataset",
    "GaussianSmoothing",
    "InputError",
    "Recipe",
    "WassersteinSmoothing",
    "accuracy",
    "certify",
    "import_model",
    "is_stored",
    "load_dataset",
    "load_model",
    "logits",
    "predict",
    "save_model",
    "smooth",
    "train",
]
