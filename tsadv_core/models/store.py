"""`train`, and the folder that keeps its results."""

import numbers
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import torch

from ..data.dataset import Dataset
from ..devices import Device, resolve_device
from ..errors import InputError
from ..progress import Progress, silent
from ..settings import one_of
from ..storage import cache_folder, write_atomically
from .card import Card
from .classifier import Classifier
from .files import UnreadableModel, load_model
from .network import NETWORKS
from .recipe import Defence, Recipe, Shape
from .worker import PATIENCE, fit_in_child

RECIPES = ("quick", "full")


def train(
    data: Dataset,
    name: str,
    *,
    recipe: str | Recipe = "quick",
    seed: int = 0,
    device: Device = "auto",
    defence: Defence | None = None,
    store: bool = True,
    progress: Progress = silent,
) -> Classifier:
    """Train the architecture `name` on `data`, or fetch the stored result of the same request.

    The model is frozen, in eval mode and on `device`. With `store=False` the disk is neither
    read nor written.
    """
    card, place = plan(data, name, recipe, seed, defence), resolve_device(device)
    if not store:
        model = load_model(fit_in_child(card, data, place, progress), place)
    else:
        model = _fetch_or_fit(card, data, place, progress)
    # The same series may have been stored under another name.
    model.card = replace(model.card, data_name=data.name)
    progress(1.0, "Trained")
    return model


def _fetch_or_fit(
    card: Card, data: Dataset, device: torch.device, progress: Progress
) -> Classifier:
    path = stored_path(card)
    with _one_at_a_time(path, progress):
        if path.exists():
            with suppress(UnreadableModel):  # a damaged file is trained again
                return load_model(path, device)
        write_atomically(path, fit_in_child(card, data, device, progress))
        return load_model(path, device)


def is_stored(
    data: Dataset,
    name: str,
    *,
    recipe: str | Recipe = "quick",
    seed: int = 0,
    defence: Defence | None = None,
) -> bool:
    """Whether `train` would answer from the store."""
    return stored_path(plan(data, name, recipe, seed, defence)).exists()


def plan(
    data: Dataset,
    name: str,
    recipe: str | Recipe = "quick",
    seed: int = 0,
    defence: Defence | None = None,
) -> Card:
    """Check a request, and describe the model that it asks for."""
    if not isinstance(data, Dataset):
        raise InputError(f"Train on the result of load_dataset, not on a {type(data).__name__}.")
    network = NETWORKS[one_of("The model", name, NETWORKS)]
    if not isinstance(recipe, Recipe):
        recipe = network.quick if one_of("The recipe", recipe, RECIPES) == "quick" else network.full
    if not isinstance(seed, numbers.Integral):
        raise InputError(f"The seed must be a whole number, not {seed!r}.")
    if not isinstance(defence, Defence | None):
        raise InputError(f"The defence must be a Defence, not a {type(defence).__name__}.")
    if len(data.y_train.unique()) < 2 or not len(data.y_test):
        raise InputError("Training needs two classes or more, and at least one test series.")
    shape = Shape(data.channels, data.length, len(data.class_names))
    names = tuple(data.class_names)
    return Card(name, recipe, int(seed), defence, shape, names, data.name, data.fingerprint)


def stored_path(card: Card) -> Path:
    return cache_folder("models") / f"{card.key}.safetensors"


@contextmanager
def _one_at_a_time(path: Path, progress: Progress) -> Iterator[None]:
    """Hold the model's lock against other threads and processes. Waiting can be cancelled."""
    from filelock import FileLock, Timeout

    lock = FileLock(path.with_suffix(".lock"), timeout=PATIENCE)
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            progress(0.0, "Waiting for another run that trains this model")
    try:
        yield
    finally:
        lock.release()
