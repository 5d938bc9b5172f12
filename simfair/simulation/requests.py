"""Algorithm 2 of Wang et al.: users make their logged requests, and a recommender answers them."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np
import simpy

from simfair.arrays import Ints
from simfair.data.log import Log


def answer_requests(requests: Log, offsets: Ints, lists: Ints, positives: Log) -> Log:
    """The exposures that follow from the requests, in the same order.

    User u's k-th request gets the k-th item of `lists[offsets[u]:offsets[u + 1]]`, and the user clicks if it is
    one of their held-out `positives`. A request that finds the list used up gets nothing and is left out.
    """
    answers = [-1] * len(requests)
    times = requests.time.tolist()
    env = simpy.Environment(initial_time=min(times, default=0.0))

    def user(own: list[int], recommender: Iterator[int]) -> Generator[simpy.Event, None, None]:
        for request in own:
            yield env.timeout(max(times[request] - env.now, 0.0))
            answers[request] = next(recommender, -1)

    by_user: dict[int, list[int]] = {}
    for request, asker in enumerate(requests.user.tolist()):
        by_user.setdefault(asker, []).append(request)
    for asker, own in by_user.items():
        env.process(user(own, iter(lists[offsets[asker] : offsets[asker + 1]].tolist())))
    env.run()

    shown = Log(requests.user, np.array(answers, np.int32), requests.time, requests.click)
    shown = shown.take(shown.item >= 0)
    return replace(shown, click=np.isin(_pairs(shown), _pairs(positives)).astype(np.int8))


def _pairs(log: Log) -> Ints:
    return log.user.astype(np.int64) << 32 | log.item
