"""How to run a comparison again, from what its result records."""

import re

from hubkit import learn, neighbors, preprocessing, reduction

_OBJECT_SETTINGS = ("scale", "impute", "reduction", "metric", "backend")
_OUR_CLASSES = {*neighbors.__all__, *preprocessing.__all__, *reduction.__all__, *learn.__all__}


def source_of(setting: str | None) -> str:
    """Python for a setting that was recorded as a name, or as an object's repr."""
    if setting is None or re.fullmatch(r"[\w-]+", setting):
        return repr(setting)
    setting = setting.replace("minkowski(", "Minkowski(", 1)
    return f"hk.{setting}" if setting.partition("(")[0] in _OUR_CLASSES else setting
