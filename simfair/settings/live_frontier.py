"""Settings of the frontier on the live platform."""

from simfair.settings import live
from simfair.settings.frontier import Grid


class Schema(live.Schema, Grid):
    @staticmethod
    def spaced(start: float, stop: float, points: int) -> list[float]:
        """The gains and prices of live policies act by their order of magnitude."""
        if not 0 < 10 * start <= stop:
            return Grid.spaced(start, stop, points)
        return list(
            dict.fromkeys(float(f"{start * (stop / start) ** x:.3g}") for x in Grid.spaced(0, 1, points))
        )
