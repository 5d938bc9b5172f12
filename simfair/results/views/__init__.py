"""One module for each experiment. `view(result)` says what to show."""

from importlib import import_module

from simfair.results.result import Result
from simfair.results.view import Headline, View


def view_of(procedure: str, result: Result) -> View:
    return import_module(f"simfair.results.views.{procedure}").view(result)


def headline_of(procedure: str) -> Headline | None:
    return getattr(import_module(f"simfair.results.views.{procedure}"), "HEADLINE", None)
