"""KDA (Wang et al., TOIS 2021): how a click's bearing on a related item rises and fades with time."""

from __future__ import annotations

import numpy as np
import torch
from recbole.config import Config
from recbole.data.dataset import Dataset
from recbole.data.interaction import Interaction
from torch import Tensor, nn

from simfair.arrays import Floats, Ints
from simfair.recommenders.histories import gaps, offsets_of
from simfair.recommenders.models.lookups import dots, sums
from simfair.recommenders.models.sequential import FeedForward, TimedRecommender, bpr_loss

BINS = 64  # of the histograms that the decay starts from
FREQUENCIES = BINS // 2 + 1
LONG_ROW = 32  # candidates, from which it pays to score one user at a time
ROUNDING = 1e-3  # more than float32 can add to a score
VANISHED = 1e-24  # a product of query and key weights so small that no float32 sum can register it


class KDA(TimedRecommender):
    """Relation 0 links any two items, and relation 1 those that share the item feature `CATEGORY_FIELD`."""

    def __init__(self, config: Config, dataset: Dataset) -> None:
        super().__init__(config, dataset)
        self.layers = config["layers"]
        category = dataset.get_item_feature()[config["CATEGORY_FIELD"]]
        self.user = nn.Embedding(self.n_users, self.width)
        self.entity = nn.Embedding(
            self.n_items + int(category.max()), self.width
        )  # padding, items, categories
        self.relation, self.item_bias = nn.Embedding(2, self.width), nn.Embedding(self.n_items, 1)
        self.query, self.key, self.value = (nn.Linear(self.width, self.width, bias=False) for _ in "qkv")
        self.feed_forward = FeedForward(self.width, config["dropout"])
        self.initialise()

        fields = (self.USER_ID, self.ITEM_ID, self.TIME)
        user, item, time = (dataset.inter_feat[field].numpy() for field in fields)
        within = user * self.entity.num_embeddings + category.numpy()[item]
        spectra = np.stack([spectrum(owner, time) for owner in (user, within)])
        self.frequency = nn.Parameter(
            torch.view_as_real(torch.tensor(spectra, dtype=torch.complex64)).clone()
        )
        self.graph_weight = (self.n_items - 1) / len(user)
        # By item: its own entity, then its value under each relation.
        items = torch.arange(self.n_items)
        self.entities = nn.Buffer(torch.stack([items, 0 * items, self.n_items - 1 + category], dim=1))
        self.members = nn.Buffer(category.argsort(stable=True))
        starts = torch.from_numpy(offsets_of(np.bincount(category.numpy())))
        self.peers = nn.Buffer(torch.stack([starts[category], starts.diff()[category]], dim=1))

    def decay(self, x: Tensor) -> Tensor:
        """Both relations' decay, on a new first axis, at the normalised times `x`."""
        angles = torch.outer(torch.arange(FREQUENCIES).to(x) * (2 * np.pi / BINS), x.flatten())
        real, imaginary = self.frequency.movedim(-1, 0).contiguous()
        total = real @ angles.cos() - imaginary @ angles.sin_()  # torch's complex products are far slower
        return (total / (2 * FREQUENCIES)).clamp(0, 1).view(2, *x.shape)

    def fading(self, interaction: Interaction) -> Tensor:
        """Users × relations × clicks: each click's decay at the time of the request."""
        elapsed = normalised(interaction[self.TIME][:, None] - interaction[self.TIME_SEQ])
        return self.decay(elapsed.to(self.frequency.dtype)).transpose(0, 1)

    def probes(self, items: Tensor) -> tuple[Tensor, Tensor]:
        """The items' vectors, and under each relation the vector that a clicked item is matched with."""
        own, values = self.entity(self.entities[items]).split([1, 2], dim=-2)
        return own.squeeze(-2), (self.relation.weight + values) * own

    def forward(self, interaction: Interaction, candidates: Tensor) -> Tensor:
        own, probes = self.probes(candidates)
        table, clicked = self.entity.weight, interaction[self.ITEM_SEQ]
        logits = dots(table, clicked, probes.flatten(1, 2)).masked_fill(clicked[:, None] == 0, -torch.inf)
        weights = logits.softmax(-1).unflatten(1, (-1, 2)) * self.fading(interaction)[:, None]
        context = sums(table, clicked, weights.flatten(1, 2)).view(probes.shape)
        for _ in range(self.layers):
            context = self.feed_forward(self._across_relations(context), context)
        taste = self.user(interaction[self.USER_ID])[:, None] + context.mean(-2)
        return (taste * own).sum(-1) + self.item_bias(candidates).squeeze(-1)

    def uniform(self) -> bool:
        """Whether weight decay has wiped out the query and key maps, as it usually does within three epochs.

        The attention across relations is then an average, and one row serves both.
        """
        return bool(self.query.weight.abs().max() * self.key.weight.abs().max() < VANISHED)

    def _across_relations(self, context: Tensor) -> Tensor:
        """Self-attention between two rows, for which the softmax is a sigmoid of the keys' difference."""
        if self.uniform():
            return self.value(context.mean(-2, keepdim=True))
        first, second = context.chunk(2, dim=-2)
        difference, by_head = first - second, (self.heads, -1)
        logits = (self.query(context) * self.key(difference)).unflatten(-1, by_head).sum(-1, keepdim=True)
        share = (logits * (self.heads / self.width) ** 0.5).sigmoid()
        return self.value(second) + (share * self.value(difference).unflatten(-1, by_head)).flatten(-2)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        graph = self.graph_scores(*self.draw_triplets(len(interaction)))
        return super().calculate_loss(interaction) + self.graph_weight * bpr_loss(graph)

    def draw_triplets(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """An item, an item of its category, and any item; each pair is then corrupted at one end."""
        device = self.peers.device
        head, other = torch.randint(1, self.n_items, (2, count), device=device)
        start, size = self.peers[head].unbind(1)
        tail = self.members[start + torch.randint(2**62, (count,), device=device) % size]
        return head, tail, other

    def graph_scores(self, head: Tensor, tail: Tensor, other: Tensor) -> Tensor:
        """DistMult scores of the true pair and of the pair whose tail is `other`.

        The score is symmetric and both ends are uniform in their category, so replacing the head half of
        the time would give the same distribution of triplets.
        """
        ids = torch.stack([head, self.entities[head, 2], tail, other], dim=1)
        item, category, ends = self.entity(ids).split([1, 1, 2], dim=1)
        return (item * (self.relation.weight[1] + category) * ends).sum(-1)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        return self.score_rows(interaction, self.entities[:, 0].expand(len(interaction), -1))

    def score_rows(self, interaction: Interaction, candidates: Tensor) -> Tensor:
        """`forward`, on so few pairs at a time that they stay in the processor's cache."""
        if self.layers == 1 and candidates.shape[1] >= LONG_ROW:
            return score_by_user(self, interaction, candidates)
        pairs = pairs_at_once(candidates)
        step, rows = max(1, pairs // candidates.shape[1]), []
        for first in range(0, len(candidates), step):
            users, own = interaction[first : first + step], candidates[first : first + step]
            rows.append(torch.cat([self(users, part) for part in own.split(pairs, dim=1)], dim=1))
        return torch.cat(rows)

    def upper_bounds(self, interaction: Interaction) -> Tensor:
        """Users × items. Before its gain and offset, a normalised row has mean 0 and length at most √width."""
        reach = (self.entity.weight[: self.n_items] * self.feed_forward.norm.weight).std(1, correction=0)
        return self.without_history(interaction) + self.width * reach + ROUNDING

    def without_history(self, interaction: Interaction) -> Tensor:
        """Users × items: the terms of the score that a user's clicks do not change."""
        taste = self.user(interaction[self.USER_ID]) + self.feed_forward.norm.bias
        return torch.addmm(self.item_bias.weight.T, taste, self.entity.weight[: self.n_items].T)


def normalised(seconds: Tensor) -> Tensor:
    """log₂ of the minutes, and 0 below a minute."""
    return (seconds / 60 + 1e-6).clamp(min=1).log2()


def spectrum(owner: Ints, time: Floats) -> np.ndarray:
    """Twice the Fourier transform of the histogram of each owner's gaps, scaled to a peak of 1."""
    bins = normalised(torch.from_numpy(gaps(owner, time)[1])).long().numpy()
    counts = np.bincount(bins, minlength=BINS)[:BINS]
    if not counts.any():  # nothing is known, so the decay starts flat, clear of both clips
        return np.eye(FREQUENCIES)[0] * FREQUENCIES
    return 2 * np.fft.rfft(counts / counts.max())


def pairs_at_once(like: Tensor) -> int:
    return 1024 if like.is_cpu else 2**17


@torch.no_grad()
def score_by_user(model: KDA, interaction: Interaction, candidates: Tensor) -> Tensor:
    """One-layer KDA's scores, users × candidates, rearranged for speed and otherwise exact.

    A candidate changes only the weights `w` that it gives a user's n clicks. Every linear map of the model can
    therefore act once on those clicks, leaving small products with `w`.
    """
    heads, width, block = model.heads, model.width, model.feed_forward
    clicked, decay = model.entity(interaction[model.ITEM_SEQ]), model.fading(interaction).mT
    scores = model.without_history(interaction).gather(1, candidates)
    needed = torch.zeros(model.n_items, dtype=torch.bool, device=scores.device).index_fill_(
        0, candidates.flatten(), True
    )
    own, probes = model.probes(needed.nonzero()[:, 0])
    rows, own = (needed.cumsum(0) - 1)[candidates], own * block.norm.weight

    query, key, value = (
        linear(clicked).unflatten(-1, (heads, -1)).transpose(1, 2)
        for linear in (model.query, model.key, model.value)
    )
    affinities = query @ key.mT * (heads / width) ** 0.5  # users × heads × clicks × clicks
    values = value @ block.first.weight.T.unflatten(0, (heads, -1))  # users × heads × clicks × width
    if uniform := model.uniform():
        values = values.sum(1, keepdim=True)
    # Layer normalisation subtracts the mean of its input, which is linear too.
    residuals = clicked - clicked.mean(-1, keepdim=True)
    second, bias = (part - part.mean(0) for part in (block.second.weight, block.second.bias))

    pairs, probes = pairs_at_once(own), probes.transpose(0, 1).contiguous()
    for user, n in enumerate(interaction[model.ITEM_SEQ_LEN].tolist()):
        history, fading, residual = clicked[user, :n], decay[user, :n, :, None], residuals[user, :n]
        affinity, first = affinities[user, :, :n, :n].flatten(0, 1), values[user, :, :n].flatten(0, 1)
        for part, out in zip(rows[user].split(pairs), scores[user].split(pairs), strict=True):
            probe = probes.index_select(1, part).flatten(0, 1).T
            w = (history @ probe).softmax(0).view(n, 2, -1).mul_(fading)  # clicks × relations × items
            mixed = w.mean(1) if uniform else _attend(w, affinity)
            hidden = torch.addmm(block.first.bias, mixed.T, first).relu_()
            y = (w.view(n, -1).T @ residual).view(2, -1, width)
            y += torch.addmm(bias, hidden, second.T).view(-1, len(part), width)
            spread = torch.linalg.vector_norm(y, dim=-1).square_().div_(width).add_(block.norm.eps)
            out += y.mul_(own.index_select(0, part)).sum(-1).mul_(spread.rsqrt_()).mean(0)
    return scores


def _attend(w: Tensor, affinity: Tensor) -> Tensor:
    """(heads · clicks) × (relations · items): each head's mixture of the two relations' weights."""
    base, difference = w[:, 1:], w[:, :1] - w[:, 1:]
    logits = ((affinity @ difference[:, 0]).view(-1, *base.shape) * w).sum(1, keepdim=True)
    return torch.addcmul(base, logits.sigmoid_(), difference).view(len(affinity), -1)
