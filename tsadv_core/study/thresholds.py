"""The finding of a threshold study: the gap between "the model flips" and "readers notice"."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .analysis import labels_of, scope_note
from .design import Condition
from .intervals import Estimate
from .screening import Screening
from .staircase import budget_at, threshold_rung


@dataclass(frozen=True)
class Threshold:
    """Budgets are in the attack's own unit. The figures are None where the answers give none."""

    finding: str
    noticed_at: Estimate | None = None
    """The budget at which readers pick the altered trace 75% of the time."""
    flips_at: float | None = None
    """The budget at which half of the series flip, if the ladder brackets it."""
    success: Estimate | None = None
    """The attack's success rate at `noticed_at` and at the ends of its interval."""
    readers: dict[str, Estimate] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def threshold_result(rows: pd.DataFrame, condition: Condition, screening: Screening) -> Threshold:
    """The result of one condition's staircase rows."""
    rows = rows[~rows["reader"].isin(screening.excluded)]
    if screening.failure or rows.empty:
        return Threshold(f"Invalid: {screening.failure}" if screening.failure else "No answers.")
    budgets, name = condition.budgets, condition.budget_name

    def estimate(own: pd.DataFrame) -> Estimate:
        found = threshold_rung(own["rung"].to_numpy(), own["correct"].to_numpy(), *labels_of(own))
        return found.mapped(lambda rung: budget_at(rung, budgets[0]))

    noticed, flips = estimate(rows), _half_flipped(condition)
    readers = {str(reader): estimate(own) for reader, own in rows.groupby("reader")}
    notes = scope_note(len(readers))
    if noticed.value > budgets[-1]:
        finding = (
            f"Readers did not reach 75% correct even at the top rung, {name} {budgets[-1]:.3g}."
        )
        return Threshold(finding, flips_at=flips, notes=notes)
    if noticed.value < budgets[0]:
        finding = f"Readers passed 75% correct even at the lowest rung, {name} {budgets[0]:.3g}."
        return Threshold(finding, flips_at=flips, notes=notes)
    if off := [who for who, own in readers.items() if not budgets[0] <= own.value <= budgets[-1]]:
        notes += (f"Thresholds beyond the ladder, and so only rough: {', '.join(off)}.",)

    success = noticed.mapped(lambda at: np.interp(np.log(at), np.log(budgets), condition.success))
    finding = (
        f"Readers notice at {name} {noticed:.3g}, where {success.value:.0%} of series flip."
        f"{_gap(noticed, flips, name)}"
    )
    return Threshold(finding, noticed, flips, success, readers, notes)


def _half_flipped(condition: Condition) -> float | None:
    success = condition.success
    rung = next((index for index, rate in enumerate(success) if rate >= 0.5), 0)
    if rung == 0:
        return None
    short = (success[rung] - 0.5) / (success[rung] - success[rung - 1])
    return budget_at(rung - short, condition.budgets[0])


def _gap(noticed: Estimate, flips: float | None, name: str) -> str:
    if flips is None:
        return ""
    if noticed.low > flips:
        order = "the model is fooled before readers notice"
    elif noticed.high < flips:
        order = "readers notice before the model is fooled"
    else:
        order = "the study cannot tell which comes first"
    return f" Half of them flip at {name} {flips:.3g}: {order}."
