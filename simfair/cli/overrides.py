"""Command-line overrides, made acceptable to Hydra's grammar where their meaning is plain."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from simfair.errors import SimfairError, suggest

OPTIONS = ("--help", "--multirun", "-m", "--config-dir", "--report", "--cfg", "--info", "--hydra-help")
_KEY = re.compile(r"(\+{0,2}|~)[\w./@-]+", re.ASCII)
_SLIPS = {
    r"^experiment=": "+experiment=",
    r"^\+(data|recommender|strategy|utility)=": r"\1=",
    r"^(recommender|strategy)=null$": r"~\1",
}
_NAME = re.compile(r"\.(dir|path|log|columns\.\w+)$")
_MEANT_AS_SYNTAX = re.compile(r"""[\[{'"]|(range|choice|glob|sort|shuffle|interval)\(""")


def quoted(text: object) -> str:
    """`text` as one value of an override, whatever it holds."""
    return QuotedString(str(text), Quote.single).with_quotes()


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def as_overrides(arguments: Iterable[object]) -> list[str]:
    """Settings and any `--config-dir FOLDER`, as Hydra's overrides."""
    overrides, folders, rest = [], [], iter(arguments)
    for argument in rest:
        if not isinstance(argument, str):
            raise SimfairError(
                f"Give each setting as an argument, as in run('seed=1', 'repeats=2'), not {argument!r}."
            )
        if option := re.fullmatch(r"(?:--config-dir|-cd)(?:[= ](.+))?", argument):
            if not (folder := option[1] or next(rest, None)):
                raise SimfairError("--config-dir needs a folder. See python -m simfair --help.")
            folders.append(quoted(f"file://{Path(str(folder)).expanduser().resolve()}"))
        elif argument.startswith("-"):
            raise SimfairError(
                f"There is no option {argument}. Settings are written key=value, as in seed=3. "
                + suggest(argument, OPTIONS)
                if argument not in OPTIONS
                else f"{argument} works on the command line only. From Python, call simfair.run for each job."
            )
        else:
            overrides.append(argument)
    return [*overrides, f"hydra.searchpath=[{','.join(folders)}]"] if folders else overrides


def repaired(overrides: Iterable[str], *, sweep: bool = False) -> list[str]:
    """Quote the paths and names that Hydra cannot read bare, and forgive the common slips in choosing a config."""
    texts = list(overrides)
    for slip, meant in _SLIPS.items():
        texts = [re.sub(slip, meant, text) for text in texts]
    return [_repaired(text, sweep) for text in texts]


def _repaired(text: str, sweep: bool) -> str:
    key, equals, value = text.partition("=")
    if not _KEY.fullmatch(key) or not (equals or key.startswith("~")):
        raise SimfairError(
            f"Cannot read {text!r}. Write each setting as key=value, such as +experiment=offline_kda, "
            "and put a setting that holds spaces in double quotes."
        )
    if _NAME.search(key) and re.fullmatch(r"[\d_.eE+-]+|(?i:true|false|inf|nan)", value):
        return f"{key}={quoted(value)}"  # as a number, the folder 2024_01 would become 202401
    is_path = key.endswith(".dir") or os.path.exists(value)  # noqa: PTH110 - Path.exists raises on long text
    try:
        several = OverridesParser.create().parse_override(text).is_sweep_override()
    except Exception as error:  # the parser's errors have no common class
        if not is_path and _MEANT_AS_SYNTAX.match(value):
            raise SimfairError(
                f"Cannot read {text!r}: {_reason(error)}. Put text in quotes, also inside a list: "
                f"\"{key}='a b'\" or \"{key}=['a b',c]\"."
            ) from None
        return f"{key}={','.join(map(quoted, value.split(',') if sweep and not is_path else [value]))}"
    if several and is_path:
        return f"{key}={quoted(value)}"
    if several and not sweep:
        raise SimfairError(
            f"{text} gives several values. To run each of them, add -m. For a list, write "
            f'"{key}=[{value}]". For text that holds a comma, write "{key}={quoted(value)}".'
        )
    return text


def _reason(error: Exception) -> str:
    return str(error).splitlines()[0] if isinstance(error, HydraException) else "it is not Hydra's syntax"
