"""One group for each item: lists of labels are resolved, groups derived, and tiny groups merged."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from simfair.arrays import Bools, Floats, Ints
from simfair.data.ids import natural
from simfair.data.notes import Notes, counted
from simfair.errors import SimfairError

Labels = tuple[str, ...]
NO_GROUP = "(no group)"
LISTED = re.compile(r"""'([^']*)'|"([^"]*)"|[^,\s][^,]*""")  # one member of a printed list
QUOTED = re.compile(
    r"""(?:(?:'[^']*'|"[^"]*")(?:,\s*|$))+"""
)  # such a list without brackets, as RecBole writes it
RECURRING = 2 / 3  # commas part labels if this share of the parts is also found in other cells
TINY_SHARE = 0.01
MOST_MERGED = 0.25  # when tiny groups hold more of the items than this, small is the norm


def split_labels(cells: Sequence[str], separator: str, notes: Notes) -> list[Labels]:
    """The labels in each cell. `separator` is a string, "none" or "auto".

    Under "auto" a bar always separates, as does a comma in a list printed as ['A', 'B'] or 'A', 'B'. Elsewhere a
    comma or semicolon may belong to a name ("Home, Garden"), so it separates only on the column's evidence.
    """
    cells = [unicodedata.normalize("NFC", cell) for cell in cells]
    filled = list(filter(None, cells))
    bracketed = separator == "auto" and all(cell[0] + cell[-1] == "[]" for cell in filled)
    quoted = [
        bool(QUOTED.fullmatch(cell)) for cell in cells
    ]  # a lone name may have lost its quotes to the reader
    if bracketed or (separator in ("auto", " ") and 2 * sum(quoted) > len(filled)):
        inner = [c[1:-1] if bracketed else c if whole else "" for c, whole in zip(cells, quoted, strict=True)]
        lists = [
            [match[match.lastindex or 0] for match in LISTED.finditer(part)] or [cell] * (not bracketed)
            for cell, part in zip(cells, inner, strict=True)
        ]
    else:
        mark = _separator(set(filled), notes) if separator == "auto" else separator
        lists = [[cell] if mark == "none" else cell.split(mark) for cell in cells]
    return [tuple(dict.fromkeys(filter(None, map(str.strip, parts)))) for parts in lists]


def _separator(cells: set[str], notes: Notes) -> str:
    if any("|" in cell for cell in cells):
        return "|"
    for mark in ";,":
        lists = sorted(cell for cell in cells if mark in cell)
        parts = Counter(part.strip() for cell in lists for part in cell.split(mark))
        alone, again = len(parts.keys() & cells), sum(part in cells or n > 1 for part, n in parts.items())
        if alone and (mark == ";" or all(map(str.isdigit, parts))):
            return mark
        if alone and again >= RECURRING * len(parts):
            notes.say(f"Took a cell such as {lists[0]!r} as a list of labels (see data.group_separator).")
            return mark
    if lists := sorted(cell for cell in cells if "," in cell or ";" in cell):
        notes.say(f"Took a cell such as {lists[0]!r} as one label, not a list (see data.group_separator).")
    return "none"


def choose_groups(lists: Sequence[Labels], held: Ints, rule: str, notes: Notes) -> tuple[Ints, pd.Index]:
    """Group codes by item, and their names. Item i has the labels `lists[held[i]]`.

    The rarest label is the one that the fewest items carry; of equally rare ones, the first by name.
    """
    holders = np.bincount(held, minlength=len(lists))
    carried: Counter[str] = Counter()
    for labels, number in zip(lists, holders.tolist(), strict=True):
        for label in labels:
            carried[label] += number

    def choose(labels: Labels) -> str:
        if len(labels) > 1 and rule == "rarest":
            return min(labels, key=lambda label: (carried[label], label))
        return labels[0] if labels else NO_GROUP

    lengths = np.array([len(labels) for labels in lists])
    several, none = holders[lengths > 1].sum(), holders[lengths == 0].sum()
    notes.count(
        "items_with_several_labels",
        several,
        f"Of several labels, the {rule} is the group ({counted(several, 'item')}; see data.multi_group).",
    )
    notes.count(
        "items_without_group", none, f"The group {NO_GROUP!r} has {counted(none, 'unlabelled item')}."
    )
    chosen = pd.Index([choose(labels) for labels in lists], dtype=str)
    names = natural(chosen[holders > 0].unique())
    for name in names[names.str.casefold().duplicated(keep=False)][:1]:
        notes.say(f"Groups whose names differ only in letter case, such as {name!r}, are kept apart.")
    return names.get_indexer(chosen).astype(np.int32)[held], names


def tiers(
    group: Ints,
    names: pd.Index,
    by: str,
    number: int,
    clicks: Floats | Ints,
    upload: Floats | None,
    notes: Notes,
) -> tuple[Ints, pd.Index]:
    """Part the groups, as providers, by quantile of size, popularity or age. Equals stay together."""
    if by != "age":
        measure, unit = (
            (np.bincount(group), "item") if by == "size" else (np.bincount(group, clicks), "click")
        )
    elif upload is None:
        raise SimfairError("tiers=age needs each item's upload time. Name its column as columns.upload.")
    else:
        measure, unit = (upload.max() - pd.Series(upload).groupby(group).min().to_numpy()) // 86_400, "day"
    named = measure[names != NO_GROUP]
    tops = np.unique(np.quantile(named, np.arange(1, number + 1) / number, method="inverted_cdf"))
    tier = np.where(names == NO_GROUP, len(tops), np.searchsorted(tops, measure))
    spans = [
        dict.fromkeys(f"{end:,.0f}" for end in (measure[tier == t].min(), top)) for t, top in enumerate(tops)
    ]
    labels = [
        f"{by} {t + 1} ({'–'.join(span)} {unit}{'' if [*span] == ['1'] else 's'})"
        for t, span in enumerate(spans)
    ]
    notes.say(
        f"Parted {counted(len(named), 'provider')} into {counted(len(tops), 'tier')} by quantile of {by}."
    )
    return tier.astype(np.int32)[group], pd.Index(labels + [NO_GROUP] * (NO_GROUP in names), dtype=str)


def crossed(group: Ints, names: pd.Index, other: Ints, other_names: pd.Index) -> tuple[Ints, pd.Index]:
    """A group for each pair that some item has."""
    codes, pairs = pd.factorize(group.astype(np.int64) * len(other_names) + other, sort=True)
    return codes.astype(np.int32), names[pairs // len(other_names)] + " × " + other_names[
        pairs % len(other_names)
    ]


def merge_tiny(group: Ints, names: pd.Index, least: int | str, notes: Notes) -> tuple[Ints, pd.Index]:
    """Merge the groups of fewer than `least` items into one, which comes last.

    Fairness indices weigh all groups alike, so a group of two items could decide the verdict (the reason
    for merging). "auto" is 1% of the items, unless small groups are the norm, as providers often are.
    """
    sizes = np.bincount(group)
    floor = math.ceil(TINY_SHARE * len(group)) if isinstance(least, str) else least
    tiny = sizes < floor
    if not tiny.any():
        return group, names
    usual = len(sizes) * TINY_SHARE > 1 or sizes[tiny].sum() > MOST_MERGED * len(group)
    merged = _no_longer_tiny(tiny, sizes, floor)
    if merged.all() or (usual and least == "auto"):
        why = "small groups are the norm here" if usual else "that would leave one group"
        notes.say(
            f"No groups were merged, though {tiny.sum():,} of {len(sizes):,} have under {floor:,} items: "
            f"{why} (see data.min_group_items)."
        )
        return group, names
    kept = names[~merged]
    name = " + ".join(names[merged]) if merged.sum() == 2 else "other"
    while name in kept:
        name += " (merged)"
    joined = "" if (merged == tiny).all() else " and the next smallest"
    notes.count(
        "groups_merged",
        merged.sum(),
        f"Merged {counted(tiny.sum(), 'group')} of under {floor:,} items{joined} into {name!r} "
        f"({counted(sizes[merged].sum(), 'item')}; see data.min_group_items).",
    )
    codes = np.where(merged, len(kept), np.cumsum(~merged) - 1).astype(np.int32)
    return codes[group], kept.append(pd.Index([name], dtype=str))


def _no_longer_tiny(tiny: Bools, sizes: Ints, floor: int) -> Bools:
    """The tiny groups, with the smallest of the others if together they would still be tiny."""
    merged = tiny.copy()
    if sizes[tiny].sum() < floor:
        merged[np.where(tiny, sizes.max() + 1, sizes).argmin()] = True
    return merged
