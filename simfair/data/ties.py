"""An order for the rows of one time that owes nothing to the file's order, to ids or to clicks."""

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.data.order import by_keys

SHORT_RUN = 64  # up to here, insertion beats a general sort
U = np.uint64


def shuffle_ties(time: Floats, user: Ints, item: Ints, feedback: Ints | Floats) -> tuple[Ints, int]:
    """An order that shuffles the rows of each time, which is sorted, and how many rows repeat another.

    Sorting them by content forgets the file's order, and a fixed random stream then permutes them.
    """
    order = np.arange(len(time), dtype=np.int32)
    if (time[SHORT_RUN:] == time[:-SHORT_RUN]).any():
        lengths = np.diff(np.flatnonzero(np.append(True, time[1:] != time[:-1])), append=len(time))
        long = lengths > SHORT_RUN
        rows = np.flatnonzero(long.repeat(lengths))
        run = np.arange(long.sum(), dtype=np.int32).repeat(lengths[long])
        grade = feedback[rows] if feedback.dtype.kind == "i" else np.unique_inverse(feedback[rows])[1]
        order[rows] = rows[by_keys(run, user[rows], item[rows], grade)]
    return order, _sort_and_shuffle(np.require(time, requirements="W"), user, item, feedback, order)


@jit
def _sort_and_shuffle(time: Floats, user: Ints, item: Ints, feedback: Ints | Floats, order: Ints) -> int:
    repeats, start, state = 0, 0, U(0)
    for stop in range(1, len(time) + 1):
        if stop < len(time) and time[stop] == time[start]:
            continue
        for i in range(start + 1, stop):
            row, j = order[i], i
            content = user[row], item[row], feedback[row]
            while j > start:
                k = order[j - 1]
                if (user[k], item[k], feedback[k]) <= content:
                    repeats += (user[k], item[k], feedback[k]) == content
                    break
                order[j] = k
                j -= 1
            order[j] = row
        for i in range(start + 1, stop):  # Fisher and Yates's shuffle, on the top bits of Knuth's MMIX stream
            state = state * U(6364136223846793005) + U(1442695040888963407)
            j = start + int((state >> U(32)) * U(i - start + 1) >> U(32))
            order[i], order[j] = order[j], order[i]
        start = stop
    return repeats
