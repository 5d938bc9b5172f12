import pytest

import simfair
from simfair.cli import settings_for
from simfair.cli.compose import CONF, options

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
