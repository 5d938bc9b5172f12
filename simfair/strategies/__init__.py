"""Strategies. Each is one file here and one config in conf/strategy/, and loads on first use."""

from importlib import import_module
from typing import Any

# The name in a config, then the module and the class.
BUILT_IN = {
    "system": "wang.System",
    "random": "wang.Random",
    "pd": "wang.PD",
    "quality_only": "wang.QualityOnly",
    "fairness_only": "wang.FairnessOnly",
    "linear": "wang.Linear",
    "quality_ensured": "wang.QualityEnsured",
    "fairness_ensured": "wang.FairnessEnsured",
    "two_level": "two_level.TwoLevel",
    "lp": "lp.LP",
    "cpfair": "cpfair.CPFair",
    "min_regularizer": "min_regularizer.MinRegularizer",
    "fairsync": "fairsync.FairSync",
    "elasticrank": "elasticrank.ElasticRank",
    "offr": "offr.OFFR",
    "stationary": "stationary.Stationary",
    "proportional": "proportional.Proportional",
    "tfrom": "tfrom.TFROM",
    "fair_top_k": "fair_top_k.FairTopK",
    "detconstsort": "detconstsort.DetConstSort",
    "tfrom_offline": "tfrom.OfflineTFROM",
    "fairrec": "fairrec.FairRec",
    "taxrank": "taxrank.TaxRank",
    "welf": "welf.Welf",
    "fairco": "fairco.FairCo",
    "pmmf": "pmmf.PMMF",
    "price": "price.Price",
    "guarantee": "guarantee.Guarantee",
    "optimum": "optimum.Optimum",
}
_BASES = ["base.Strategy", "custom.Custom", "priced.PriceStrategy", "slate.SlateStrategy"]
_HOMES = {name: module for module, name in (path.split(".") for path in [*_BASES, *BUILT_IN.values()])}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simfair.strategies' has no attribute {name!r}")
    return getattr(import_module(f"simfair.strategies.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
