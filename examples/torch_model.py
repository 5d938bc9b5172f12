"""A torch model of one's own as the recommender. The platform retrains it daily on the feedback delivered."""

import numpy as np
import torch

import simfair


class MatrixFactorisation:
    def start(self, n_users, catalogue, rng):
        self.users, self.items = (
            torch.tensor(rng.normal(0, 0.1, (n, 8)), dtype=torch.float32, requires_grad=True)
            for n in (n_users, catalogue.n_items)
        )
        self.optimiser = torch.optim.Adam([self.users, self.items], lr=0.05, weight_decay=1e-4)

    def fit(self, log):
        user, item, click, attention = map(torch.tensor, (log.user, log.item, log.click, log.attention))
        for _ in range(20):
            chance = torch.sigmoid((self.users[user] * self.items[item]).sum(dim=1) - 1)
            loss = torch.nn.functional.binary_cross_entropy(attention * chance, click.float())
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()

    @torch.no_grad()
    def scores(self, users, now):
        return torch.sigmoid(self.users[torch.tensor(users)] @ self.items.T - 1).numpy()


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    chance = 1 / (1 + np.exp(1.5 - rng.normal(size=(100, 2)) @ rng.normal(size=(2, 60))))
    world = simfair.World(chance, groups=np.arange(60) % 4)
    platform = simfair.Platform(
        world, "price", recommender=MatrixFactorisation(), requests=3000, days=7, slate=5
    )
    snapshots = platform.run().tables["snapshots"]
    print(snapshots[["day", "ctr", "regret", "worst_ratio"]].iloc[::4].round(3).to_string(index=False))
