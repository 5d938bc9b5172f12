"""A service's items, and the quick way from a request's ids to their codes and groups."""

import re
from typing import Any

import numpy as np
import pandas as pd

from simfair.arrays import Floats, Ints
from simfair.compiled import SCATTER, inner, jit
from simfair.data.log import Catalogue
from simfair.errors import SimfairError

WHOLE = re.compile("0|-?[1-9][0-9]{0,18}")
LARGEST_SCORE = 1e100  # beyond it a score counts as infinite, since adding a price could overflow


class Inventory:
    """Codes follow the order in which items and groups were added, and never change."""

    def __init__(self, ids: list[Any], group: Ints, labels: list[Any], offered: Any = None) -> None:
        self.ids, self.labels, self.group = ids, labels, np.array(group, np.int32)
        self.offered = np.ones(len(ids), bool) if offered is None else offered
        self._codes = dict(zip(ids, range(len(ids)), strict=True))
        self._marks = np.zeros(len(ids) + 1, np.int64)
        # A file gives ids as text, so a whole number also finds the id that spells it.
        numbers = {int(item): code for item, code in self._codes.items() if _spells_number(item)}
        self._codes = numbers | self._codes
        keys = np.array([*numbers], np.int64)
        self._table = _hashed(keys, np.array([self._codes[key] for key in numbers], np.int64))

    @property
    def sizes(self) -> Floats:
        """By group: its items on offer."""
        return np.bincount(self.group, self.offered, len(self.labels)).astype(np.float64)

    def extended(self, more: Catalogue) -> "Inventory":
        """With these items too. One that is known already is on offer again, and must be in the same group."""
        labels = {str(label): label for label in self.labels}
        for name in more.group_names.tolist():
            labels.setdefault(str(name), name)
        group = pd.Index(list(labels)).get_indexer(list(map(str, more.group_names)))[more.group]
        codes = np.array([self._codes.get(item, -1) for item in more.item_ids.tolist()])
        new, offered = codes < 0, self.offered.copy()
        if (moved := self.group[codes[~new]] != group[~new]).any():
            code = codes[~new][moved][0]
            raise SimfairError(
                f"The item {self.ids[code]!r} is already in the group {self.labels[self.group[code]]!r}. "
                "An item cannot change its group; add it under a new id."
            )
        offered[codes[~new]] = True
        return Inventory(
            self.ids + more.item_ids[new].tolist(),
            np.append(self.group, group[new]),
            list(labels.values()),
            np.append(offered, np.ones(new.sum(), bool)),
        )

    def codes(self, ids: Any) -> Ints:
        """Of a list or a vector of ids."""
        ids = ids.tolist() if isinstance(ids, np.ndarray) else ids
        try:
            return np.fromiter(map(self._codes.__getitem__, ids), np.int32, len(ids))
        except KeyError as error:
            raise SimfairError(
                f"The item {error.args[0]!r} is unknown; known ids are like {self.ids[0]!r}. Add it with add_items."
            ) from None
        except TypeError as error:
            raise SimfairError(f"Give a flat list of item ids: {error}.") from None

    def candidates(self, ids: Any, scores: Floats) -> tuple[Ints, Ints]:
        """The codes and groups of one request's candidates, which must differ and have finite scores."""
        codes, groups = np.empty(len(ids), np.int32), np.empty(len(ids), np.int32)
        known = scores, self.group, self._marks, groups
        whole = isinstance(ids, np.ndarray) and ids.dtype.kind == "i"
        if whole and _sound(self._table, ids.astype(np.int64), codes, known):
            return codes, groups
        codes[:] = self.codes(ids)
        if (place := _first_fault(codes, known)) < 0:
            return codes, groups
        item, score = self.ids[codes[place]], scores[place]
        if abs(score) < LARGEST_SCORE:
            raise SimfairError(f"The item {item!r} is among the candidates twice. Give it once.")
        raise SimfairError(
            f"The item {item!r} has the score {score}. Give a finite one, or leave the item out."
        )


def _spells_number(item: Any) -> bool:
    return type(item) in (int, str) and WHOLE.fullmatch(str(item)) is not None and abs(int(item)) < 2**63


@inner
def _row(table: Ints, key: int) -> int:
    """The key's row of the hash table, or the free one where it belongs. Consecutive keys never collide."""
    mask = len(table) - 1
    row = key & mask
    while table[np.uint64(row), 0] != key and table[np.uint64(row), 1] >= 0:
        row = (row + (key * SCATTER >> 32 | 1)) & mask
    return row


@jit
def _hashed(keys: Ints, codes: Ints) -> Ints:
    """Rows of a key and its code. pandas takes longer to start a look-up than this takes to finish one."""
    table = np.full((4 << int(np.log2(len(keys) + 1) + 0.5), 2), -1)
    for place, key in enumerate(keys):
        row = _row(table, key)
        table[row, 0], table[row, 1] = key, codes[place]
    return table


@inner
def first_fault(codes: Ints, scores: Floats, group: Ints, marks: Ints, groups: Ints) -> int:
    """Fill `groups`. Returns the place of a repeated item or of a score that is not finite, or -1.

    `marks` holds the number of the request in which each item was last seen, and then that of the last request.
    """
    marks[-1] = request = marks[-1] + 1
    for i in range(len(codes)):
        code = np.uint32(codes[i])
        if marks[code] == request or not abs(scores[i]) < LARGEST_SCORE:
            return i
        marks[code], groups[i] = request, group[code]
    return -1


@jit
def _first_fault(codes: Ints, known: tuple[Floats, Ints, Ints, Ints]) -> int:
    return first_fault(codes, *known)


@jit
def _sound(table: Ints, keys: Ints, codes: Ints, known: tuple[Floats, Ints, Ints, Ints]) -> bool:
    """Look up whole-number ids and check them in one call."""
    least = 0
    for i in range(len(keys)):
        codes[i] = code = table[np.uint64(_row(table, keys[i])), 1]
        least = min(least, code)
    return least == 0 and _first_fault(codes, known) < 0
