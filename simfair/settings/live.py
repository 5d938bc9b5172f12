"""Settings of the live simulation."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Discriminator, Field, PositiveInt, Tag, model_validator

from simfair.errors import SimfairError
from simfair.settings.base import Settings
from simfair.settings.comparison import ComparisonSettings, Entry
from simfair.settings.platform import Conditions
from simfair.settings.recommender import RecommenderSettings, title
from simfair.strategies import PD
from simfair.strategies.registry import construct, load

WARMUP = 0.03
OWN_LOGS = ("table", "recbole", "mind")
UNLESS_LOGGED = {  # the twin takes these from the log
    "days": 14,
    "session_requests": 3,
    "slate": 10,
    "position_decay": 1,
    "new_items": 0.2,
    "expiring_items": 0.2,
}
CLICK_MODELS = ("position", "cascade")


class LiveRecommender(Settings):
    """Those that exist only on a platform."""

    name: Literal["factors", "oracle", "logged"]


class OwnRecommender(Settings):
    """The import path of a class, and its arguments."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)
    target: str = Field(alias="_target_")


def _kind(given: Any) -> str:
    values = given if isinstance(given, dict) else given.model_dump()
    live = values.get("name") in ("factors", "oracle", "logged")
    return "own" if "_target_" in values else "live" if live else "trained"


AnyRecommender = Annotated[
    Annotated[OwnRecommender, Tag("own")]
    | Annotated[LiveRecommender, Tag("live")]
    | Annotated[RecommenderSettings, Tag("trained")],
    Discriminator(_kind),
]


def plug_in(entry: Entry) -> Any:
    """What an import path names, or an instance if that is a class. A mapping gives `_target_` and its arguments."""
    given = {"_target_": entry} if isinstance(entry, str) else dict(entry)
    named = load(path := given.pop("_target_", ""))
    if isinstance(named, type):
        return construct(named, given, path)
    if given or not callable(named):
        raise SimfairError(f"{path} is no class{', so it takes no settings' if given else ' or function'}.")
    return named


class Schema(ComparisonSettings, Conditions):
    recommender: AnyRecommender | None = None
    users: PositiveInt | None
    click_model: Entry
    metrics: list[Entry] = []  # noqa: RUF012 (pydantic copies it)
    unset: tuple[str, ...] = ()  # the keys of UNLESS_LOGGED that were null

    @model_validator(mode="before")
    @classmethod
    def _fill(cls, given: Any) -> Any:
        filled = {key: value for key, value in UNLESS_LOGGED.items() if given.get(key) is None}
        return {"unset": tuple(filled), **given, **filled}

    @property
    def wants_twin(self) -> bool:
        if self.recommender is None:
            return self.data.name in OWN_LOGS
        return self.recommender == LiveRecommender(name="logged")

    @property
    def conditions(self) -> dict[str, Any]:
        """The numbers that a `Platform` takes."""
        given = self.model_dump(include=set(Conditions.model_fields))
        return given if self.chosen_warmup else given | {"warmup": WARMUP}

    def new_recommender(self) -> Any:
        if isinstance(self.recommender, OwnRecommender):
            return plug_in(self.recommender.model_dump())
        if isinstance(self.recommender, LiveRecommender):
            return "oracle" if self.recommender.name == "oracle" else None
        return self.recommender

    @property
    def trains_a_network(self) -> bool:
        return not isinstance(self.recommender, LiveRecommender | None)

    @property
    def recommender_title(self) -> str | None:
        if isinstance(self.recommender, OwnRecommender):
            return self.recommender.target
        if isinstance(self.recommender, LiveRecommender):
            return "the oracle" if self.recommender.name == "oracle" else None
        return title(self.recommender)

    def new_click_model(self) -> Any:
        return self.click_model if self.click_model in CLICK_MODELS else plug_in(self.click_model)

    @cached_property
    def own_metrics(self) -> dict[str, Callable[..., float]]:
        return {getattr(m, "__name__", type(m).__name__): m for m in map(plug_in, self.metrics)}

    @property
    def plug_ins(self) -> list[Any]:
        own = self.new_recommender() if isinstance(self.recommender, OwnRecommender) else None
        return [*filter(callable, [self.new_click_model()]), *self.own_metrics.values(), *filter(None, [own])]

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if PD() in self.compared:
            PD().formulas()
        if (
            isinstance(self.click_model, str)
            and self.click_model not in CLICK_MODELS
            and "." not in self.click_model
        ):
            raise SimfairError(
                f"There is no click model {self.click_model!r}. Give position, cascade, or your own as module.name."
            )
        _ = self.plug_ins
        return self
