"""The users and items of the synthetic platform, and the true chance that one clicks the other.

logit = the item's appeal + the user's eagerness + the item's fit to the user's community + a bonus if the user
follows the item's group. Users fall into few kinds (eagerness × community), so means over all users are exact
and cost nothing per user.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from simfair.arrays import Floats, Ints

EAGERNESS = 0.9 * ndtri((np.arange(12) + 0.5) / 12)
COMMUNITIES = 6
USER_TYPES = len(EAGERNESS) * COMMUNITIES
APPEAL = -2.21, 0.3, 0.2  # the mean, and the spread by item and by group
COMMUNITY_SPREAD = 0.35
FOLLOWED = 3  # groups that each user follows, or a third of the groups if that is fewer
FOLLOW_BONUS = 0.9


@dataclass(frozen=True, eq=False)
class World:
    kind: Ints  # by user, ascending
    follows: Ints  # followed × users: group codes
    group: Ints  # by item
    logit: Floats  # items × kinds, for a user who does not follow the item's group
    members: Ints  # all users by kind, then each group's followers by kind
    sizes: Ints  # (1 + groups) × kinds: the lengths of those runs

    @classmethod
    def draw(cls, n_users: int, group: Ints, rng: np.random.Generator) -> "World":
        n_items, n_groups = len(group), int(group.max()) + 1
        kind = np.sort(rng.integers(USER_TYPES, size=n_users))
        followed = min(FOLLOWED, max(n_groups // 3, 1))
        stride = rng.integers(1, n_groups // followed + 1, n_users)  # keeps a user's groups distinct
        follows = (rng.integers(n_groups, size=n_users) + np.arange(followed)[:, None] * stride) % n_groups
        run = np.vstack([kind, (1 + follows) * USER_TYPES + kind]).ravel()
        members = (np.argsort(run, kind="stable") % n_users).astype(np.int32)
        sizes = np.bincount(run, minlength=(1 + n_groups) * USER_TYPES).reshape(-1, USER_TYPES)
        appeal = rng.normal(APPEAL[0], APPEAL[1], n_items) + rng.normal(0, APPEAL[2], n_groups)[group]
        fit = appeal[:, None] + rng.normal(0, COMMUNITY_SPREAD, (n_items, COMMUNITIES))
        logit = (fit[:, :, None] + EAGERNESS).reshape(n_items, USER_TYPES)
        return cls(kind.astype(np.int8), follows.astype(np.int32), group, logit, members, sizes)

    def logits(self, items: Ints) -> Floats:
        """Items × (stranger to the group, follower) × kinds."""
        return self.logit[items, None] + np.array([[0], [FOLLOW_BONUS]])

    def logit_of(self, user: Ints, item: Ints) -> Floats:
        group = self.group[item]
        follower = np.logical_or.reduce([followed[user] == group for followed in self.follows])
        return self.logit[item, self.kind[user]] + FOLLOW_BONUS * follower

    def click(self, user: Ints, item: Ints, rng: np.random.Generator) -> Ints:
        return (rng.random(len(user)) < expit(self.logit_of(user, item))).view(np.int8)

    def utility(self) -> Floats:
        """Each item's chance of a click, averaged over all users."""
        items = np.arange(len(self.group))
        return self._mass(items, expit(self.logits(items))).sum(axis=1) / len(self.kind)

    def audience(
        self, items: Ints, sizes: Ints, weight: Floats, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """Users and items of `sizes` exposures each, with users drawn in proportion to `weight`, shaped as `logits`."""
        mass = self._mass(items, weight + 1e-12)
        drawn = rng.multinomial(sizes, mass / mass.sum(axis=1, keepdims=True))
        row, column = np.nonzero(drawn)
        run = np.repeat(
            column + (column >= USER_TYPES) * self.group[items[row]] * USER_TYPES, drawn[row, column]
        )
        lengths = self.sizes.ravel()
        place = (np.cumsum(lengths) - lengths)[run] + (rng.random(len(run)) * lengths[run]).astype(np.int64)
        return self.members[place], np.repeat(items, sizes)

    def _mass(self, items: Ints, value: Floats) -> Floats:
        """Sum `value` over users, by run: everyone counts as a stranger, and followers add the difference."""
        extra = np.maximum(value[:, 1] - value[:, 0], 0)
        return np.hstack([self.sizes[0] * value[:, 0], self.sizes[1 + self.group[items]] * extra])
