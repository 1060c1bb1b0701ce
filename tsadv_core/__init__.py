"""Attack, measure and certify time-series classifiers."""

from .data.dataset import Dataset
from .data.loading import load_dataset
from .errors import Cancelled, InputError
from .inference import accuracy, logits, predict

__all__ = ["Cancelled", "Dataset", "InputError", "accuracy", "load_dataset", "logits", "predict"]
