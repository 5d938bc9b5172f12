"""A RecBole model with its optimiser: simfair's own training loop."""

import os
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.data.transform import construct_transform
from recbole.utils import ModelType

from simfair.arrays import Floats, Ints
from simfair.errors import SimfairError
from simfair.recommenders.adapter import ITEM, USER, Batches, Clicks, Columns, PlainConfig, interaction
from simfair.recommenders.histories import Histories
from simfair.recommenders.models.buir import BUIR
from simfair.recommenders.models.kda import KDA
from simfair.recommenders.models.tisasrec import TiSASRec
from simfair.recommenders.stock import checked, stock_model
from simfair.settings.recommender import TorchSettings

OWN_MODELS = {"buir": BUIR, "tisasrec": TiSASRec, "kda": KDA}
PAIRS = 4096  # scored at once by a model that cannot rank all items in one call
_GLOBAL_STATE = threading.RLock()


class Network:
    """A model built on `clicks`. Given an `earlier` one, it starts from that one's weights."""

    def __init__(
        self,
        settings: TorchSettings,
        clicks: Histories,
        group: Ints,
        rng: np.random.Generator,
        earlier: "Network | None" = None,
    ) -> None:
        self.settings, self.n_items, self._rng = settings, len(group), rng
        self.device = _device(settings.device)
        values = {"MAX_ITEM_LIST_LENGTH": getattr(settings, "history", 1)}
        if settings.name == "recbole":
            kind, values = (
                stock_model(settings.model, len(group)),
                values | checked(settings.model, settings.params),
            )
        else:
            kind, values = OWN_MODELS[settings.name], values | settings.model_dump()
        self.name = kind.__name__
        with self._session(self._seed()):
            config = PlainConfig(kind, values, self.device)
            self._transform, self._dataset = construct_transform(config), Clicks(config, clicks, group)
            self.batches = Batches(config, clicks, len(group), settings.batch_size)
            config["train_batch_size"] = min(self.batches.size, len(clicks))
            self.model = kind(config, self._dataset).to(self.device)
        self.bounded = hasattr(self.model, "upper_bounds")
        self.trainable = config["MODEL_TYPE"] != ModelType.TRADITIONAL
        self._optimiser = _adam(self.model, settings) if self.trainable else None
        if earlier and earlier._optimiser and self._optimiser:
            self.model.load_state_dict(dict(earlier.model.named_parameters()), strict=False)
            self._optimiser.load_state_dict(earlier._optimiser.state_dict())

    def epoch(self) -> None:
        """One pass over the clicks. A model that is solved as it is built needs none."""
        if not self._optimiser:
            return
        with self._session(self._seed()):
            self.model.train()
            for columns in self.batches.epoch(self._rng):
                self._optimiser.zero_grad()
                loss = self.model.calculate_loss(self._interaction(columns))
                total: Any = sum(loss) if isinstance(loss, tuple) else loss
                total.backward()
                self._optimiser.step()

    def scores(self, seen: Histories, now: Floats, users: Ints) -> Floats:
        """Users × all items. User u asks at `now[u]`, after all their clicks in `seen`."""
        return self._ask(self._all_items, seen, now, users).reshape(len(users), -1)[:, 1:]

    def bounds(self, seen: Histories, now: Floats, users: Ints) -> Floats:
        """For a `bounded` model: what `scores` cannot exceed."""
        return self._ask(self.model.upper_bounds, seen, now, users)[:, 1:]

    def scores_of(self, seen: Histories, now: Floats, users: Ints, items: Ints) -> Floats:
        """For a `bounded` model: each user's scores for their own row of `items`."""
        own = torch.as_tensor(items + 1, device=self.device)
        return self._ask(lambda requests: self.model.score_rows(requests, own), seen, now, users)

    def snapshot(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The weights, and what some of RecBole's models have computed from them."""
        return {k: v.clone() for k, v in self.model.state_dict().items()}, self.model.other_parameter()

    def restore(self, snapshot: tuple[dict[str, Any], dict[str, Any]]) -> None:
        self.model.load_state_dict(snapshot[0])
        self.model.load_other_parameter(snapshot[1])

    def _ask(
        self, question: Callable[[Interaction], torch.Tensor], seen: Histories, now: Floats, users: Ints
    ) -> Floats:
        with self._session(0), torch.no_grad():
            self.model.eval()
            answer = question(self._interaction(self.batches.requests(seen, users, now[users])))
        scores: Floats = answer.detach().cpu().numpy()
        if not np.isfinite(scores).all():
            raise SimfairError(
                f"{self.name}'s scores are not finite, so its training diverged. Lower recommender.learning_rate."
            )
        return scores

    def _all_items(self, requests: Interaction) -> torch.Tensor:
        with suppress(NotImplementedError):
            return self.model.full_sort_predict(requests)
        pairs = torch.cartesian_prod(requests[USER], torch.arange(self.n_items + 1, device=self.device))
        parts = (Interaction({USER: part[:, 0], ITEM: part[:, 1]}) for part in pairs.split(PAIRS))
        return torch.cat([self.model.predict(part).reshape(-1) for part in parts])

    def _interaction(self, columns: Columns) -> Interaction:
        return self._transform(self._dataset, interaction(columns, self.device))

    def _seed(self) -> int:
        return int(self._rng.integers(2**32))

    @contextmanager
    def _session(self, seed: int) -> Iterator[None]:
        """Models draw from global generators. Seed those, set up torch, and then put everything back."""
        gpu = self.device.type == "cuda"
        with _GLOBAL_STATE, torch.random.fork_rng([self.device] if gpu else []), ExitStack() as undo:
            undo.callback(random.setstate, random.getstate())
            undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            undo.callback(torch.set_flush_denormal, False)
            for set_seed in (random.seed, np.random.seed, torch.default_generator.manual_seed):
                set_seed(seed)
            torch.set_num_threads(self.settings.threads)
            torch.set_flush_denormal(True)  # weight decay shrinks unused weights until they slow the CPU
            if gpu:
                torch.cuda.default_generators[self.device.index].manual_seed(seed)
                undo.callback(
                    torch.use_deterministic_algorithms, torch.are_deterministic_algorithms_enabled()
                )
                torch.use_deterministic_algorithms(True, warn_only=True)
            try:
                yield
            except Exception as error:
                if isinstance(error, SimfairError) or self.settings.name != "recbole":
                    raise
                raise SimfairError(
                    f"RecBole's {self.name} cannot run with these settings and data ({type(error).__name__}: "
                    f"{error}). Check recommender.params and recommender.history, or choose another model."
                ) from error


def _device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index = int(name.partition(":")[2] or 0)
    if index >= torch.cuda.device_count():
        raise SimfairError(
            f"recommender.device={name}, but torch finds {torch.cuda.device_count()} GPUs. "
            "Set recommender.device=auto."
        )
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS repeats its results only with this
    return torch.device("cuda", index)


def _adam(model: torch.nn.Module, settings: TorchSettings) -> torch.optim.Adam:
    """Weight decay is added to the gradient, and spares the biases."""
    named = [(name, weights) for name, weights in model.named_parameters() if weights.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [w for name, w in named if "bias" not in name], "weight_decay": settings.weight_decay},
        {"params": [w for name, w in named if "bias" in name]},
    ]
    return torch.optim.Adam(groups, lr=settings.learning_rate, fused=True)
