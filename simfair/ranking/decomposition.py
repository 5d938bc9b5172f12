"""From exposures to a mixture of rankings that gives them."""

import numpy as np

from simfair.arrays import Floats, Ints
from simfair.compiled import jit
from simfair.ranking.pricing import Queues


@jit
def cut_times(exposure: Floats, sizes: Ints, pools: Ints, below: Floats) -> Floats:
    """When, from time 0 to 1, the ranking is cut before each run, and at the end. Runs are in order of exposure.

    At any time the runs between two cuts are shown in reverse. That uses up what each prefix can spare of the exposure
    of the first positions, and a prefix with none to spare is cut off. Over all the time, each run gets its exposure.
    """
    n, seen = len(exposure), len(below) - 1
    places, spare, times = np.zeros(n + 1, np.int64), np.zeros(n + 1), np.zeros(n + 1)
    for run in range(n):
        places[run + 1] = places[run] + sizes[run]
    uncut = [(pools[pool], pools[pool + 1]) for pool in range(len(pools) - 1)]
    for first, last in uncut:
        for cut in range(last - 1, first, -1):  # from the end, which keeps the digits of a faint exposure
            own = below[min(places[cut], seen)] - below[min(places[cut + 1], seen)]
            spare[cut] = spare[cut + 1] + sizes[cut] * exposure[cut] - own
    rate = np.zeros(n + 1)
    while uncut:
        first, last = uncut.pop()
        top, end, wait = places[first], places[last], np.inf
        for cut in range(first + 1, last):
            at_top = below[min(top, seen)] - below[min(top + end - places[cut], seen)]
            rate[cut] = at_top - (below[min(places[cut], seen)] - below[min(end, seen)])
            wait = min(wait, max(spare[cut], 0.0) / rate[cut] if rate[cut] > 0 else 0.0)
        for cut in range(first + 1, last):
            times[cut] = min(times[cut] + wait, 1.0)
            if rate[cut] <= 0 or spare[cut] <= rate[cut] * (wait + 1e-14 * times[cut]):
                uncut.append((first, cut))
                first = cut
            spare[cut] -= wait * rate[cut]
        if wait < np.inf:
            uncut.append((first, last))
    return times


@jit
def ranking_at(queues: Queues, order: Ints, times: Floats, time: float, ranking: Ints) -> None:
    """Fill `ranking` with the items of the runs in `order`, reversed between the cuts made by `time`."""
    first = position = 0
    for cut in range(1, len(times)):
        if times[cut] <= time:
            for rank in range(cut - 1, first - 1, -1):
                for place in range(queues.edges[order[rank]], queues.edges[order[rank] + 1]):
                    ranking[position] = queues.items[place]
                    position += 1
            first = cut
