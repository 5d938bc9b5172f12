import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from simfair.errors import SimfairError
from simfair.settings.utility import WINDOWED, PredictedSettings
from simfair.simulation.replay import Replay
from simfair.simulation.schedule import snapshots
from simfair.storage import save_arrays
from simfair.strategies import FairnessOnly, TwoLevel
from simfair.utility.estimators import fit_estimator, load_estimator, prepare, save_estimator, split_items
from simfair.utility.estimators.base import Windows
from simfair.utility.estimators.gru import Gru
from simfair.utility.estimators.registry import ESTIMATORS, to_arrays
from simfair.utility.estimators.regressions import BoostedTrees, as_arrays, boosting
from simfair.utility.estimators.windowed import Series
from tests.reference.utility import window_input
from tests.utility.logs import catalogue_of, dataset_of, log_of, platform, rmse


@pytest.fixture(scope="module")
def parts():
    return split_items(platform(), 2 / 3, 0)


@pytest.fixture(scope="module", params=ESTIMATORS)
def estimator(request, parts):
    return fit_estimator(request.param, parts[0], window=10, steps=3)


def estimate(estimator, data):
    return estimator.estimate(data.log, data.catalogue, data.n_users)


@pytest.mark.parametrize("strategy", [FairnessOnly(), TwoLevel()], ids=lambda strategy: strategy.name)
def test_a_click_not_yet_seen_changes_no_earlier_choice(estimator, parts, strategy):
    data = parts[1]

    def play(flipped):
        click = data.log.click.copy()
        click[flipped] ^= 1
        log = replace(data.log, click=click, rating=click * (1.0 + data.log.user % 3))
        replay = Replay(log, data.catalogue, np.arange(300, dtype=np.int32), snapshots(len(log), 0.4))
        return replay.run(strategy, estimator.belief(log, data.catalogue, data.n_users), 0).order

    order = play([])
    for seen in (300, 777, 2500):
        unseen = np.setdiff1d(np.arange(len(data.log)), order[:seen])
        changed = play(unseen)
        assert np.array_equal(changed[: seen + 1], order[: seen + 1])
        if seen == 300 and estimator.name != "constant":
            assert not np.array_equal(changed, order)  # once seen, the same clicks do matter


def test_belief_at_any_point_is_the_estimate_from_the_records_so_far(estimator, parts):
    data = parts[1]
    belief = estimator.belief(data.log, data.catalogue, data.n_users)
    for n in (0, 500, len(data.log)):
        seen, held = data.log.take(slice(n)), belief.initial.copy()
        if belief.refit:
            held = belief.refit(seen)
        elif belief.revealed is not None:
            held[seen.item] = belief.revealed[:n]
        assert held == pytest.approx(estimator.estimate(seen, data.catalogue, data.n_users))
        assert (held > 0).all()


def test_a_saved_estimator_gives_the_same_on_a_log_with_no_random_part(estimator, tmp_path):
    other = platform(1, groups=7, random_per_item=0)
    save_estimator(estimator, tmp_path / "saved.npz")
    settings = PredictedSettings(
        name="predicted", estimator="lr", window=1, steps=1, model=str(tmp_path / "saved.npz")
    )
    loaded = prepare(settings, None, 0)
    assert loaded.label == estimator.label
    assert np.array_equal(estimate(loaded, other), estimate(estimator, other))
    assert rmse(estimate(loaded, other), other.true_utility) < 0.06


def test_a_file_that_lacks_a_parameter_is_refused(estimator, tmp_path):
    for lost in estimator.parameters:
        save_arrays(
            tmp_path / "part.npz", {key: part for key, part in to_arrays(estimator).items() if key != lost}
        )
        with pytest.raises(SimfairError, match="damaged"):
            load_estimator(tmp_path / "part.npz")


def test_other_bad_files_are_refused(tmp_path):
    good = {"simfair_estimator": "constant", "format": 1, "mean": 0.2}
    for changes, message in [
        ({"format": 2}, "has format 2"),
        ({"mean": np.nan}, "damaged"),
        ({"simfair_estimator": "other"}, "damaged"),
        ({"mean": np.array({"pickled": 1})}, "damaged"),
    ]:
        np.savez(tmp_path / "bad.npz", **good | changes)
        with pytest.raises(SimfairError, match=message):
            load_estimator(tmp_path / "bad.npz")
    np.save(tmp_path / "array.npy", np.ones(3))
    (tmp_path / "text.npz").write_text("item,click")
    for name, message in [("array.npy", "not a saved"), ("text.npz", "not a saved"), ("absent", "no file")]:
        with pytest.raises(SimfairError, match=message):
            load_estimator(tmp_path / name)


@pytest.mark.parametrize("name", ["ctr", *WINDOWED])
def test_an_estimator_learns_a_link_that_is_there(name):
    """Observed CTR is twice fair utility."""
    rng = np.random.default_rng(0)
    truth, item = rng.uniform(0.05, 0.4, 150), np.arange(30_000) % 150
    log, random = (log_of(item * 0, item, rng.random(len(item)) < times * truth[item]) for times in (2, 1))
    data = dataset_of(log, np.zeros(150), random.take(item < 100))
    assert rmse(estimate(fit_estimator(name, data), data)[100:], truth[100:]) < 0.3 * truth.std()


def test_audience_beats_recalibrated_ctr_on_a_whole_log_and_on_its_beginning():
    """On average over seeds: on a quarter of one small log, the two can tie."""
    ratios = []
    for seed in range(4):
        training, rest = split_items(platform(seed, rows=200_000, items=600, users=4000), 2 / 3, 0)
        estimators = [fit_estimator(name, training) for name in ("audience", "ctr")]
        for rows in (len(rest.log), len(rest.log) // 4):
            data = replace(rest, log=rest.log.take(slice(rows)))
            audience, ctr = (rmse(estimate(one, data), data.true_utility) for one in estimators)
            ratios.append(audience / ctr)
    assert np.mean(ratios[::2]) < 0.7
    assert np.mean(ratios[1::2]) < 0.95


def test_audience_matches_groups_by_name(parts):
    training, data = parts
    audience, names = fit_estimator("audience", training), data.catalogue.group_names
    reordered = replace(data.catalogue, group=3 - data.catalogue.group, group_names=names[::-1])
    renamed = replace(data.catalogue, group_names="new " + names)
    assert estimate(audience, replace(data, catalogue=reordered)) == pytest.approx(estimate(audience, data))
    assert estimate(audience, replace(data, catalogue=renamed)) != pytest.approx(estimate(audience, data))


@pytest.mark.parametrize("windows", [Windows(10, 10), Windows(20, 5), Windows(50, 2), Windows(1, 1)])
def test_windows_follow_the_papers_formula(parts, windows):
    log = parts[1].log
    series = Series(log, 40, windows)
    for item in range(40):
        clicks = log.click[log.item == item]
        last = len(clicks) // windows.size - windows.steps
        expected = [window_input(clicks, *windows, x) for x in (0, last)]
        assert series.inputs(series.last[item] - np.array([last, 0])) == pytest.approx(np.array(expected))


def test_an_item_gets_the_training_mean_until_its_windows_are_full(parts):
    lr = fit_estimator("lr", parts[0], window=10, steps=3)
    mean = estimate(fit_estimator("constant", parts[0]), parts[1])[0]
    revealed = lr.belief(log_of([0] * 50, [0] * 50, np.arange(50) < 25), catalogue_of([0]), 1).revealed
    assert revealed[:29] == pytest.approx(mean)
    assert (np.flatnonzero(np.diff(revealed)) + 2).tolist() == [30, 40, 50]


def test_trees_as_arrays_predict_as_scikit_learn_does():
    x = np.random.default_rng(0).normal(size=(300, 3, 2))
    model = boosting(4, 10, 0).fit(x.reshape(300, 6), x[:, 0, 0] * x[:, 2, 1])
    assert BoostedTrees(as_arrays(model)).predict(x) == pytest.approx(model.predict(x.reshape(300, 6)))


def test_the_gru_predicts_as_torch_does():
    import torch

    torch.manual_seed(0)
    net = torch.nn.ModuleDict({"gru": torch.nn.GRU(2, 5, batch_first=True), "head": torch.nn.Linear(5, 1)})
    x = torch.randn(20, 4, 2)
    expected = net["head"](net["gru"](x)[0][:, -1])[:, 0].detach().numpy()
    gru = Gru({name: value.numpy() for name, value in net.state_dict().items()})
    assert gru.predict(x.numpy()) == pytest.approx(expected, abs=1e-5)


def test_training_depends_on_its_seed_alone(estimator, parts):
    again = fit_estimator(estimator.name, parts[0], window=10, steps=3)
    assert np.array_equal(estimate(again, parts[1]), estimate(estimator, parts[1]))


def test_what_cannot_be_trained_says_why(parts):
    settings = PredictedSettings(name="predicted", estimator="gru", window=5000, steps=5, model=None)
    for training, message in [
        (None, "train_share"),
        (replace(parts[0], random=None), "random exposures"),
        (parts[0], "25,000 exposures each"),
    ]:
        with pytest.raises(SimfairError, match=message):
            prepare(settings, training, 0)
    assert (
        prepare(settings.model_copy(update={"estimator": "audience"}), None, 0).label
        == "audience (uncalibrated)"
    )


def test_estimators_load_neither_torch_nor_scikit_learn_until_they_train():
    code = "import sys, simfair.utility.estimators; assert not {'torch', 'sklearn'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", ["ctr", "lr", "audience"])
def test_an_item_is_not_marked_down_for_its_low_positions(name):
    rng = np.random.default_rng(0)
    item, user = rng.integers(40, size=80_000), rng.integers(500, size=80_000)
    true = np.tile(np.linspace(0.1, 0.5, 20), 2)
    attention = np.where(item < 20, 1, 0.4).astype(np.float32)
    log = replace(log_of(user, item, rng.random(80_000) < true[item] * attention), attention=attention)
    random = log_of(user, item, rng.random(80_000) < true[item])
    data = dataset_of(log, np.arange(40) // 20, random)
    estimate = fit_estimator(name, replace(data, log=random)).estimate(log, data.catalogue, 500)
    assert estimate[20:].mean() == pytest.approx(estimate[:20].mean(), rel=0.08)
