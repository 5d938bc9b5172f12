"""Read the command line, do what it asks, and turn a user's mistakes into short messages."""

import argparse
import os
import sys
import textwrap
from collections.abc import Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import NoReturn

import hydra
import yaml

from simfair.cli.compose import CONF, compose, composing, description, options, resolved, search_folders
from simfair.cli.output import EXPECTED, CheckFailedError, explained, point_to, rebuild, show_result, warn
from simfair.cli.overrides import as_overrides, key_of, repaired
from simfair.cli.single import run_once
from simfair.cli.sweep import sweep
from simfair.errors import SimfairError

FAILED, CHECK_FAILED, INTERRUPTED = 1, 3, 130
_HYDRAS_OWN = ("--cfg", "-c", "--info", "-i", "--hydra-help", "--shell-completion", "-sc")
_USAGE = """\
simfair simulates item-exposure fairness in recommenders.

Usage
  python -m simfair +experiment=NAME [KEY=VALUE ...]       run one experiment
  python -m simfair -m +experiment=NAME KEY=A,B,C [...]    run each combination
  python -m simfair +experiment=NAME --help                list its settings
  python -m simfair --report FOLDER                        rebuild a report

Experiments
{experiments}

Choices
{choices}

Examples
  python -m simfair +experiment=offline_kda
  python -m simfair -m +experiment=offline_kda strategy=linear \\
      strategy.alpha=0,0.5,1 hydra/launcher=joblib
  python -m simfair +experiment=audit data=table data.log=impressions.csv \\
      data.items=videos.csv data.columns.item=video_id

Options
  -m, --multirun        sweep over comma-separated values
  --config-dir FOLDER   add a folder of your own configs
  --cfg job             print the config and stop (--hydra-help lists more)
  hydra.run.dir=FOLDER  where a run goes; by default runs/EXPERIMENT/TIME
  hydra.sweep.dir=...   where a sweep goes; give the same folder to resume it
  SIMFAIR_CACHE         the environment variable that moves the model cache"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SimfairError(f"{message}. See python -m simfair --help.")


def main(arguments: Sequence[str]) -> int:
    """The exit status of `python -m simfair` with these arguments."""
    if isinstance(sys.stdout, TextIOWrapper):  # a group's name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _dispatch(list(arguments))
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        warn(f"\nInterrupted. {interrupt}".rstrip())
        return INTERRUPTED
    except BrokenPipeError:  # as with `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except CheckFailedError as failure:
        warn(f"Check failed: {failure}")
        return CHECK_FAILED
    except EXPECTED as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        warn(f"Error: {explained(error)}")
        return FAILED
    return 0


def _dispatch(arguments: list[str]) -> None:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--help", "-h", action="store_true")
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--report", type=Path)
    if any(argument.partition("=")[0] in _HYDRAS_OWN for argument in arguments):
        sys.argv[1:] = arguments
        hydra.main(str(CONF), "config", version_base="1.3")(main)()  # these options print and run nothing
        return
    flags, rest = parser.parse_known_args(arguments)
    overrides = as_overrides(rest)
    if flags.help:
        _help(repaired(overrides))
    elif flags.report:
        rebuild(flags.report.expanduser())
    elif flags.multirun or "hydra.mode=MULTIRUN" in overrides:
        sweep(overrides)
    else:
        folder, result = run_once(overrides, show_result)
        point_to(folder)
        if failure := result.facts.get("failure"):
            raise CheckFailedError(failure)


def _help(overrides: list[str]) -> None:
    if "experiment" not in map(key_of, overrides):
        print(_usage(search_folders(overrides)))
        return
    with composing():
        config = compose(overrides)
    print("# Change any of these with key=value, or section.key=value. The files in")
    print(f"# {CONF} say what each one means.")
    print(yaml.safe_dump(resolved(config), sort_keys=False, allow_unicode=True), end="")


def _usage(folders: Sequence[Path]) -> str:
    experiments = [_entry(name, description(path)) for name, path in options("experiment", folders).items()]
    groups = ("data", "recommender", "strategy", "utility")
    choices = [_entry(f"{group}=", ", ".join(options(group, folders))) for group in groups]
    return _USAGE.format(experiments="\n".join(experiments), choices="\n".join(choices))


def _entry(name: str, text: str) -> str:
    return textwrap.fill(f"  {name:18}  {text}", 80, subsequent_indent=" " * 22)
