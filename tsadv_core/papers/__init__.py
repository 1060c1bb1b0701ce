"""The experiments of the two papers, run again, with a verdict on each claim."""

from .paper import Claim, Paper
from .run import PAPERS, Rebuilt, rebuild, run_name, stored_runs

__all__ = ["PAPERS", "Claim", "Paper", "Rebuilt", "rebuild", "run_name", "stored_runs"]
