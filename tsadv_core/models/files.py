"""The model file: safetensors, with the card as JSON in its header. Reading it runs no code."""

import json
from pathlib import Path

from torch import Tensor, nn

from ..devices import Device, resolve_device
from ..errors import InputError
from ..storage import write_atomically
from .card import Card
from .classifier import Classifier

_HEADER_START = 8
_LOCAL_WAY = (
    "To use your own model, load it in a Python function and start tsadv on your own machine "
    "with --model package.module:factory."
)


class UnreadableModel(InputError):
    """The file is damaged, or was never one of ours."""


def pack(card: Card, tensors: dict[str, Tensor]) -> bytes:
    from safetensors.torch import save

    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return save(copies, {"tsadv": json.dumps(card.to_dict())})


def unpack(content: bytes) -> tuple[Card, dict[str, Tensor]]:
    from safetensors.torch import load

    end = _HEADER_START + int.from_bytes(content[:_HEADER_START], "little")
    metadata = json.loads(content[_HEADER_START:end]).get("__metadata__", {})
    if "tsadv" not in metadata:
        raise UnreadableModel(f"This file has weights but no tsadv model card. {_LOCAL_WAY}")
    return Card.from_dict(json.loads(metadata["tsadv"])), load(content)


def model_bytes(model: nn.Module) -> bytes:
    """The content of the file that `save_model` writes."""
    if not isinstance(model, Classifier):
        raise InputError(f"Only models that tsadv trained can be saved. {_LOCAL_WAY}")
    return pack(model.card, model.weights)


def save_model(model: nn.Module, path: str | Path) -> None:
    """Write a trained model to one file, whole or not at all."""
    try:
        write_atomically(Path(path).expanduser(), model_bytes(model))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def load_model(source: str | Path | bytes, device: Device = "cpu") -> Classifier:
    """Open a model file, given its path or its content."""
    place = resolve_device(device)
    content = source if isinstance(source, bytes) else _read(source)
    _refuse_other_formats(content)
    try:
        card, weights = unpack(content)
        if len(card.class_names) != card.shape.classes:
            raise ValueError("its class names do not match its outputs")
        if not 0 <= card.test_accuracy <= 1:
            raise ValueError("its accuracy is not between 0 and 1")
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise ValueError("some weights are not finite")
        model = Classifier(card, weights)
    except InputError:
        raise
    except Exception as error:  # an uploaded header can be wrong in any way
        raise UnreadableModel(f"The model file is damaged or cut short: {error}.") from error
    return model.to(place)


def _read(path: str | Path) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            start = file.read(_HEADER_START + 1)
            _refuse_other_formats(start)
            return start + file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _refuse_other_formats(content: bytes) -> None:
    if content[_HEADER_START : _HEADER_START + 1] != b"{":
        raise UnreadableModel(
            "This is not a tsadv model file (.safetensors). Pickles, TorchScript and .pt2 files "
            f"can run code when loaded, so tsadv does not open them. {_LOCAL_WAY}"
        )
