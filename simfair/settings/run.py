"""Settings that every experiment has."""

from simfair.settings.base import Repeats, Seed, Settings
from simfair.settings.data import DataSettings


class RunSettings(Settings):
    experiment: str  # the name shown, and the folder under runs/
    procedure: str  # the module in settings, experiments and results.views that carries it out
    data: DataSettings
    seed: Seed
    repeats: Repeats
    report: bool
    exposures: bool

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.repeats)
