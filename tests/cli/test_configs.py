import re
from collections import defaultdict

import pytest
import yaml
from omegaconf import OmegaConf

import simfair
from simfair.cli import settings_for
from simfair.cli.compose import CONF, options
from simfair.settings.base import flatten

HOSTS = {"data": "cost_of_fairness", "recommender": "offline_kda", "strategy": "live", "utility": "online"}
CHOICES = [(group, name) for group in ("experiment", *HOSTS) for name in options(group, [CONF])]


@pytest.mark.parametrize(("group", "name"), CHOICES)
def test_every_config_gives_valid_settings(group, name):
    if group == "experiment":
        assert settings_for(f"+experiment={name}").experiment == name
        return
    host = "online" if name == "pd" or (group == "data" and name != "yow") else HOSTS[group]
    host = "live" if name in ("factors", "oracle") else host
    missing = [
        f"{group}.{line.partition(':')[0]}=given"
        for line in options(group, [CONF])[name].read_text("utf-8").splitlines()
        if "???" in line
    ]
    chosen = settings_for(f"+experiment={host}", f"{group}={name}", *missing).model_dump()[group]
    assert (chosen or {"name": "logged"})["name"] == {"both": "predicted"}.get(name, name)


def test_run_takes_no_list():
    with pytest.raises(simfair.SimfairError, match="each setting as an argument"):
        simfair.run(["+experiment=audit"])


def documented_defaults():
    """Each key and plain default in the manual's tables of settings. A default in words is left to the reader."""
    for page in sorted((CONF.parent / "docs").glob("*.md")):
        for table in re.findall(
            r"^\| (?:Key|Setting) \| Default \|.*\n((?:\|.*\n)+)", page.read_text("utf-8"), re.M
        ):
            for row in table.splitlines()[1:]:
                keys, values = (cell.strip().split(", ") for cell in row.split("|")[1:3])
                for key, value in zip(keys, values, strict=False) if len(keys) == len(values) else ():
                    if re.fullmatch(r"`[\w.]+`", key) and re.fullmatch(r"`[^`]+`|\d[\d,.]*", value):
                        text = value.strip("`") if "`" in value else value.replace(",", "")
                        yield page.name, key.strip("`"), yaml.safe_load(text)


def test_the_manuals_defaults_are_those_of_the_configs():
    configured = defaultdict(list)
    for file in CONF.rglob("*.yaml"):
        values = flatten(OmegaConf.to_container(OmegaConf.load(file)))
        for choice in values.pop("defaults", ()):
            if isinstance(choice, dict):
                values |= {group.removeprefix("override /"): name for group, name in choice.items()}
        for key, value in values.items():
            if str(value).startswith("${default:"):
                value = OmegaConf.create({"value": value}).value
            for name in (key, key.rpartition(".")[2], f"{file.parent.name}.{key}"):
                configured[name].append(value)
    documented = list(documented_defaults())
    assert len(documented) > 20
    # A null in a config leaves the default to the code.
    assert [row for row in documented if not any(v in (row[2], None) for v in configured[row[1]])] == []
