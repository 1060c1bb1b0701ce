"""Attacks. To add one, write a file like `fgsm.py` and give it a line in `ATTACKS`."""

from .base import Attack
from .bim import BIM
from .confined import Confined
from .cw import CarliniWagner
from .fgm import FGM
from .fgsm import FGSM
from .minimum_norm import MinimumNorm
from .noise import Noise
from .pgd import PGD
from .result import AttackResult
from .run import attack
from .sap import SAP
from .sfattack import SFAttack
from .sgm import SGM
from .square import Square
from .wasserstein import WassersteinPGD

ATTACKS: dict[str, type[Attack]] = {
    "sfattack": SFAttack,
    "wasserstein": WassersteinPGD,
    "pgd": PGD,
    "minimum-norm": MinimumNorm,
    "fgsm": FGSM,
    "bim": BIM,
    "fgm": FGM,
    "cw": CarliniWagner,
    "sgm": SGM,
    "sap": SAP,
    "noise": Noise,
    "square": Square,
}

__all__ = [
    "ATTACKS",
    "BIM",
    "FGM",
    "FGSM",
    "PGD",
    "SAP",
    "SGM",
    "Attack",
    "AttackResult",
    "CarliniWagner",
    "Confined",
    "MinimumNorm",
    "Noise",
    "SFAttack",
    "Square",
    "WassersteinPGD",
    "attack",
]
