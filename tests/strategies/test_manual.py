import re
from pathlib import Path

from simfair.errors import SimfairError
from simfair.strategies import BUILT_IN, SlateStrategy
from simfair.strategies.registry import build

PAGE = Path(__file__).resolve().parents[2] / "docs" / "strategies.md"


def kind_of(strategy):
    if isinstance(strategy, SlateStrategy):
        return "batch" if type(strategy).rank is SlateStrategy.rank else "slates"
    try:
        strategy.formulas()
    except SimfairError:
        return "log"
    return "groups"


def test_the_table_has_every_strategy_with_its_kind_and_settings():
    rows = re.findall(
        r"^\| (`[^|]*) \| (\w+) \|([^|]*)\|[^|]+\|$", PAGE.read_text(encoding="utf-8"), re.MULTILINE
    )
    words = re.compile(r"\w+").findall
    listed = {name: (kind, words(settings)) for names, kind, settings in rows for name in words(names)}
    built = {name: build(name, {}) for name in BUILT_IN}
    assert listed == {name: (kind_of(strategy), list(strategy.settings)) for name, strategy in built.items()}
