"""Power and duration of a study, from simulated readers who are put through the real test."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import optimize, special

from ..errors import InputError
from ..progress import Progress, silent
from .intervals import Array, Estimate
from .protocol import MOST_TRIALS, RATINGS, Protocol
from .schedule import beats_of
from .staircase import RUNGS, budget_at, chance_correct, next_rung, threshold_rung
from .tasks import TESTS, Answers, Verdict

SECONDS_PER_TRIAL = 6
"""An assumption. A study's report gives the time that its readers really took."""

_RATING_EDGES = special.ndtri(np.linspace(0, 1, RATINGS + 1))
_SIMULATED_ANSWERS = 2_000_000
"""Caps the work per scenario: very large studies are simulated fewer times."""


@dataclass(frozen=True)
class Scenario:
    """Simulated readers: their true mean score, and probit SDs between readers and beats."""

    score: float
    reader_sd: float = 0.2
    beat_sd: float = 0.4


@dataclass(frozen=True)
class Plan:
    """What a protocol needs, and what it can be expected to show for one condition."""

    trials_per_reader: int
    minutes_per_reader: float
    beats_needed: int
    power: dict[str, float]
    """The chance of the right verdict, per scenario. Empty for the threshold task."""
    precision: float | None = None
    """For the threshold task: the factor by which its interval typically reaches either way."""


def plan(
    protocol: Protocol, attacks: int = 1, *, seed: int = 0, progress: Progress = silent
) -> Plan:
    """Simulate a study of this many attacks, all of whose readers finish and pay attention."""
    if protocol.readers < 1 or attacks < 1:
        raise InputError("A plan needs at least one reader and one attack.")
    conditions = protocol.conditions(attacks)
    if protocol.trials * conditions > MOST_TRIALS:
        raise InputError(f"A reader can have {MOST_TRIALS:,} trials over all conditions.")
    length = protocol.length(conditions)
    size = length, 1 + length * SECONDS_PER_TRIAL / 60, protocol.trials * conditions
    rng = np.random.default_rng(seed)
    answers = protocol.readers * protocol.trials
    if protocol.task == "threshold":
        return Plan(*size, {}, _precision(protocol, conditions, rng, progress))

    runs = int(np.clip(_SIMULATED_ANSWERS // (answers + 400 * protocol.readers), 20, 400))
    scenarios, power = _scenarios(protocol), {}
    for index, (name, (scenario, wanted)) in enumerate(scenarios.items()):
        progress(index / len(scenarios), "Simulating readers")
        verdicts = [simulated_verdict(protocol, conditions, scenario, rng) for _ in range(runs)]
        power[name] = verdicts.count(wanted) / runs
    return Plan(*size, power)


def _scenarios(protocol: Protocol) -> dict[str, tuple[Scenario, Verdict]]:
    """By name: simulated readers well on either side of the margin, and the right verdict."""
    room = 1 - protocol.bound
    if protocol.task == "same-reading":
        hidden, seen = 1 - room / 5, max(1 - 3 * room, protocol.bound / 2)
    else:
        hidden, seen = 0.5, protocol.bound + 3 / 8 * room
    when = f"if the true {TESTS[protocol.task].score_name} is"
    return {
        f"imperceptible, {when} {hidden:.0%} on average": (Scenario(hidden), "imperceptible"),
        f"imperceptible, {when} {hidden:.0%} for every reader and beat": (
            Scenario(hidden, 0, 0),
            "imperceptible",
        ),
        f"detectable, {when} {seen:.0%} on average": (Scenario(seen), "detectable"),
    }


def _layout(protocol: Protocol, conditions: int) -> tuple[Array, Array]:
    """Reader and beat of each trial in the first condition."""
    readers = range(protocol.readers)
    beats = [beats_of(reader, conditions, protocol.trials)[0] for reader in readers]
    return np.repeat(readers, protocol.trials), np.concatenate(beats)


def _effects(reader: Array, series: Array, scenario: Scenario, rng: np.random.Generator) -> Array:
    of_reader = rng.normal(0, scenario.reader_sd, reader.max() + 1)
    return np.asarray(of_reader[reader] + rng.normal(0, scenario.beat_sd, series.max() + 1)[series])


@lru_cache
def _shift_for_area(area: float, spread: float) -> float:
    """How far altered traces must lie from originals, N(0, 1), for ratings to have this AUC."""
    beaten = (np.arange(RATINGS) + 0.5) / RATINGS  # share of originals below a rating, ties halved

    def excess(shift: float) -> float:
        return float(np.diff(special.ndtr((_RATING_EDGES - shift) / spread)) @ beaten) - area

    # Ties in the top rating cap the area.
    return optimize.brentq(excess, -20, 20) if area < beaten[-1] else 20.0


def simulated_verdict(
    protocol: Protocol, conditions: int, scenario: Scenario, rng: np.random.Generator
) -> Verdict:
    """The verdict on one condition of one simulated study."""
    reader, series = _layout(protocol, conditions)
    effects, noise = _effects(reader, series, scenario, rng), rng.normal(size=len(reader))
    variance = scenario.reader_sd**2 + scenario.beat_sd**2
    if protocol.task == "single-trace":
        versions = np.tile(np.arange(protocol.trials) % 2 == 0, (protocol.readers, 1))
        altered = rng.permuted(versions, axis=1).ravel()
        shift = _shift_for_area(scenario.score, np.sqrt(1 + 2 * variance)) + np.sqrt(2) * effects
        rating = np.digitize(shift * altered + noise, _RATING_EDGES[1:-1])
        correct = (rating >= RATINGS / 2) == altered
    else:
        # Scaled so that the mean over readers and beats, not the median, is the scenario's score.
        skill = special.ndtri(scenario.score) * np.sqrt(1 + variance) + effects
        altered, rating = np.ones(len(reader), bool), np.zeros(len(reader), int)
        correct = (skill > noise) != (protocol.task == "same-reading")
    test, answers = TESTS[protocol.task], Answers(reader, series, correct, altered, rating)
    return test.judge(answers, test.score(answers), protocol.bound)[0]


def simulated_threshold(
    protocol: Protocol, conditions: int, truth: float, rng: np.random.Generator
) -> Estimate:
    """The estimate, in rungs, from simulated readers whose thresholds centre on rung `truth`."""
    reader, series = _layout(protocol, conditions)
    thresholds = truth + _effects(reader, series, Scenario(0.75, 0.5, 0.5), rng)
    rungs, correct = np.zeros(len(reader), int), np.zeros(len(reader), bool)
    for row, threshold in enumerate(thresholds):
        earlier = slice(row - row % protocol.trials, row)
        rungs[row] = next_rung(rungs[earlier], correct[earlier])
        correct[row] = rng.random() < chance_correct(rungs[row], threshold, 1.0)
    return threshold_rung(rungs, correct, reader, series)


def _precision(
    protocol: Protocol, conditions: int, rng: np.random.Generator, progress: Progress
) -> float:
    if protocol.readers * protocol.trials > 20_000:
        raise InputError("A threshold study of more than 20,000 trials is too large to simulate.")
    runs, reaches = max(1, min(30, 6000 // (protocol.readers * protocol.trials))), []
    for run in range(runs):
        progress(run / runs, "Simulating staircases")
        found = simulated_threshold(protocol, conditions, RUNGS // 2, rng)
        reaches.append(found.high - found.value)
    return budget_at(float(np.median(reaches)), 1)
