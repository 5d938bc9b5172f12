import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simfair.recommenders import lists
from simfair.recommenders.histories import Histories, NegativeSampler, gaps
from simfair.recommenders.lists import DEPTH, Task, accuracy, every_item, rank, search
from simfair.recommenders.popular import Popular
from tests.recommenders.worlds import log_of

SEEDS = st.integers(0, 2**32)


def random_task(rng, n_users, n_items, most_wanted):
    status = rng.choice(3, (n_users, n_items), p=[0.6, 0.25, 0.15])
    seen, held_out = (Histories.of(n_users, log_of(*np.nonzero(status == kind))) for kind in (1, 2))
    return Task(seen, held_out, rng.integers(most_wanted, size=n_users), n_items), status


@given(SEEDS, st.integers(1, 40), st.sampled_from([2, 6, 10**6]))
def test_lists_and_hits_equal_a_plain_sort(seed, n_items, levels):
    rng = np.random.default_rng(seed)
    task, status = random_task(rng, 5, n_items, 45)
    scores = rng.integers(levels, size=status.shape)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lists, "CELLS", 50)
        offsets, items, hits = rank(task, every_item(scores.__getitem__, np.arange(5), n_items))
    for user, (own, kind) in enumerate(zip(scores, status, strict=True)):
        unseen = np.flatnonzero(kind != 1).tolist()
        assert (
            items[offsets[user] : offsets[user + 1]].tolist()
            == sorted(unseen, key=lambda i: -own[i])[: task.wanted[user]]
        )
        pessimistic = sorted(unseen, key=lambda i: (-own[i], kind[i]))[:DEPTH]
        assert np.flatnonzero(hits[user]).tolist() == [j for j, i in enumerate(pessimistic) if kind[i] == 2]


def test_accuracy_by_hand():
    hits = np.zeros((3, 10), bool)
    hits[0, 2] = hits[1, 0] = hits[1, 6] = True
    ideal = 1 + 1 / np.log2(3)
    assert accuracy(hits, np.array([1, 2, 1])) == pytest.approx(
        {
            "hr@5": 2 / 3,
            "ndcg@5": (0.5 + 1 / ideal) / 3,
            "hr@10": 2 / 3,
            "ndcg@10": (0.5 + (1 + 1 / 3) / ideal) / 3,
        }
    )


@given(SEEDS)
def test_popular_equals_scoring_every_item_by_its_clicks(seed):
    task, status = random_task(np.random.default_rng(seed), 12, 60, 20)
    clicks = (status == 1).sum(axis=0)
    expected = rank(task, every_item(lambda users: np.tile(clicks, (len(users), 1)), task.users, 60))
    popular = Popular(60)
    popular.fit(log_of(*np.nonzero(status == 1)))
    np.testing.assert_equal(rank(task, [popular.candidates(task)]), expected)


@given(SEEDS, st.integers(1, 900), st.sampled_from([0.0, 0.3, 9.0]))
def test_a_pruned_search_finds_the_same_lists(seed, n_items, slack):
    rng, users = np.random.default_rng(seed), np.arange(6)
    task, status = random_task(rng, 6, n_items, 25)
    scores = rng.normal(size=status.shape)
    bounds, wanted = scores + slack * rng.random(scores.shape), np.maximum(task.wanted, DEPTH)
    found = search(lambda u, i: scores[u[:, None], i], bounds, users, task.seen, wanted, np.full(6, np.inf))
    pruned = rank(task, [found])
    np.testing.assert_equal(pruned, rank(task, every_item(scores.__getitem__, users, n_items)))
    assert (found.stop - found.start).max() <= 64 or slack


def test_windows_hold_the_latest_clicks_before_a_row():
    histories = Histories.of(3, log_of([2, 0, 2, 2, 2], [4, 9, 5, 6, 7], time=[1, 2, 3, 4, 5]))
    items, times, lengths = histories.windows(np.array([2, 2, 0]), np.array([5, 2, 1]), 3)
    assert items.tolist() == [[6, 7, 8], [5, 0, 0], [10, 0, 0]]
    assert times.tolist() == [[3, 4, 5], [1, 0, 0], [2, 0, 0]]
    assert lengths.tolist() == [3, 1, 1]


def test_gaps_are_positive_and_within_one_owner():
    owner, gap = gaps(np.array([1, 0, 1, 1, 0, 2]), np.array([9.0, 1, 2, 2, 4, 20]))
    assert (owner.tolist(), gap.tolist()) == ([0, 1], [3, 7])


def test_negatives_are_uniform_over_the_items_a_user_has_not_clicked():
    pool = np.array([0, 2, 3, 5, 8])
    sampler = NegativeSampler(Histories.of(3, log_of([0] * 3 + [2] * 5, [3, 0, 3, *pool])), pool)
    for user, free in enumerate([[2, 5, 8], pool, pool]):
        drawn, counts = np.unique(
            sampler.draw(np.full(6000, user), np.random.default_rng(0)), return_counts=True
        )
        assert drawn.tolist() == list(free)
        assert counts / 6000 == pytest.approx(1 / len(free), abs=0.025)
