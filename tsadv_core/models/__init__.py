"""Architectures, training, and the store of trained models."""

from .card import Card
from .classifier import Classifier
from .cnn import CNN
from .fcn import FCN
from .files import load_model, model_bytes, save_model
from .fitting import Training
from .inception import Inception, InceptionTime
from .minirocket import MiniRocket
from .mlp import MLP
from .network import Network
from .own import import_model
from .recipe import Defence, Recipe, Shape
from .resnet import ResNet
from .store import RECIPES, is_stored, train
from .tcn import TCN

ARCHITECTURES: dict[str, type[Network]] = {
    network.name: network
    for network in (MLP, FCN, CNN, ResNet, TCN, Inception, InceptionTime, MiniRocket)
}
"""The models that pickers offer."""

__all__ = [
    "ARCHITECTURES",
    "RECIPES",
    "Card",
    "Classifier",
    "Defence",
    "Network",
    "Recipe",
    "Shape",
    "Training",
    "import_model",
    "is_stored",
    "load_model",
    "model_bytes",
    "save_model",
    "train",
]
