"""Labels as class names, and a seeded split that keeps the classes in proportion."""

import re
import unicodedata
from collections import Counter, defaultdict

import torch

from ..errors import InputError
from ..randomness import generator
from .cells import looks_numeric, loose_number
from .export import restored
from .options import ReadOptions
from .records import Records

_DECIMAL = re.compile(r"[-+]?\d+[.,]\d*([eE][-+]?\d+)?")


def clean_labels(records: Records) -> list[str]:
    """Labels stay as written, except that 1.0000000e+00 is class 1, as in the other formats."""
    names = {
        label: restored(unicodedata.normalize("NFC", label).strip(" \t\r\n\xa0\0"))
        for label in dict.fromkeys(records.labels)
    }
    names |= {label: n.replace("−", "-") for label, n in names.items() if looks_numeric(n)}
    for label, name in names.items():
        if name.lower() in ("", "?", "nan"):
            raise InputError(
                f"There is no label in {records.label_source} at "
                f"{records.place(records.labels.index(label))}. Add it, or remove that series."
            )
        if "\ufffd" in name:
            place = records.place(records.labels.index(label))
            raise InputError(f"The label at {place} is not UTF-8 text. Save the file as UTF-8.")
    decimals = {
        label: loose_number(name) for label, name in names.items() if _DECIMAL.fullmatch(name)
    }
    if all(value.is_integer() for value in decimals.values()):
        names |= {label: str(int(value)) for label, value in decimals.items()}
    return [names[label] for label in records.labels]


def in_order(labels: list[str]) -> list[str]:
    """The distinct labels: by value if all are numbers, else alphabetically."""
    names = sorted(set(labels))
    return sorted(names, key=loose_number) if all(map(looks_numeric, names)) else names


def split(
    labels: list[str], groups: list[str] | None, options: ReadOptions
) -> tuple[list[bool], str]:
    """Which series are for testing, and a note that says how they were chosen."""
    if list(Counter(labels).values()).count(1) > len(labels) / 2:
        raise InputError(
            "Most labels occur only once, so they cannot be split for training and testing. If "
            "they are IDs, set the label column. Regression is not supported."
        )
    how = f"about {options.test_share:.0%} of each class (seed {options.split_seed})"
    note = f"The data has no split of its own, so {how} is kept for testing."
    if groups and 1 < len(set(groups)) < len(groups):
        is_test = _draw(labels, groups, options)
        trained = {label for label, test in zip(labels, is_test, strict=True) if not test}
        if any(is_test) and trained == set(labels):
            return is_test, f"{note} Series with the same ID or record stay on the same side."
        note += " There are too few IDs or records to keep each on one side."
    is_test = _draw(labels, list(map(str, range(len(labels)))), options)
    return is_test, note


def _draw(labels: list[str], groups: list[str], options: ReadOptions) -> list[bool]:
    """A group counts under its rarest class, so that rare classes reach both sides."""
    sizes = Counter(labels)
    rarest: dict[str, str] = {}
    for label, group in zip(labels, groups, strict=True):
        rarest[group] = min(rarest.get(group, label), label, key=sizes.__getitem__)
    strata = defaultdict(list)
    for group, label in rarest.items():
        strata[label].append(group)
    source, tested = generator("split", options.split_seed), set()
    for stratum in strata.values():
        count = min(max(round(len(stratum) * options.test_share), 1), len(stratum) - 1)
        order = torch.randperm(len(stratum), generator=source)
        tested |= {stratum[index] for index in order[:count].tolist()}
    return [group in tested for group in groups]
