"""Kwai_Fair (Wang et al.): a file of system impressions and one of random exposures for each day."""

from typing import Any

from simfair.data.log import Dataset
from simfair.data.public.download import local_copy
from simfair.data.reading.files import below, needed
from simfair.data.reading.logs import Files
from simfair.settings.data import KwaiFairSettings


def read(settings: KwaiFairSettings, **options: Any) -> Dataset:
    folder, files = local_copy(settings.path, "Kwai_Fair"), Files(settings, **options)
    log = needed(folder, "day*_system.csv*", "Kwai_Fair")
    random = below(folder, "day*_random.csv*")
    if not random:
        files.notes.say("This copy of Kwai_Fair has no random exposures (day*_random.csv).")
    return files.dataset("Kwai_Fair", log, settings.items, random or None)
