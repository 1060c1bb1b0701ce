"""Attack, measure and certify time-series classifiers."""

from .errors import Cancelled, InputError
from .inference import accuracy, logits, predict

__all__ = ["Cancelled", "InputError", "accuracy", "logits", "predict"]
