"""How providers and users react over months: processes and click models on a `Platform`'s public surface."""

from simfair.dynamics.arrivals import let_arrive
from simfair.dynamics.attrition import let_quit
from simfair.dynamics.boredom import Boredom
from simfair.dynamics.departures import let_leave
from simfair.dynamics.drift import Drift
from simfair.dynamics.providers import Providers
from simfair.dynamics.retention import keep
from simfair.dynamics.uploads import let_upload

__all__ = ["Boredom", "Drift", "Providers", "keep", "let_arrive", "let_leave", "let_quit", "let_upload"]
