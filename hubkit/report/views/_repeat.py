"""How to run a comparison again, from what its result records."""

import re
from typing import Any

from hubkit import learn, neighbors, preprocessing, reduction
from hubkit.evaluation import Comparison
from hubkit.learn import METHODS
from hubkit.report._document import Passage, Table
from hubkit.report._words import command_passages, number, recall_text, share
from hubkit.report.views._comparison_words import fold_words

_OBJECT_SETTINGS = ("scale", "impute", "reduction", "metric", "backend")
_OUR_CLASSES = {*neighbors.__all__, *preprocessing.__all__, *reduction.__all__, *learn.__all__}


def passages(result: Comparison, command: str) -> list[Passage]:
    """The command that made the result, or else a call that would."""
    text = "With the same data and groups, and any other classes named here imported, call:"
    found = command_passages(command) or [Passage(text, _call(result))]
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    seed = result.settings.get("random_state")
    return [*found, Passage(f"The seed was {seed}. Versions: {versions}.")]


def dataset_table(result: Comparison) -> Table:
    rows = [
        [
            data.dataset,
            *(number(count, 0) for count in (data.n_rows, data.n_features, data.n_classes)),
            share(data.majority_rate),
            fold_words(data),
            recall_text(data.recall),
            data.hash[:12],
        ]
        for data in result.datasets.itertuples()
    ]
    header = ["data set", "rows", "features", "classes", "majority", "splits", "recall", "hash"]
    note = "The hash starts that of the features, labels and groups as they were read."
    return Table("Data sets", header, rows, note)


def source_of(setting: str | None) -> str:
    """Python for a setting that was recorded as a name, or as an object's repr."""
    if setting is None or re.fullmatch(r"[\w-]+", setting):
        return repr(setting)
    setting = setting.replace("minkowski(", "Minkowski(", 1)
    return f"hk.{setting}" if setting.partition("(")[0] in _OUR_CLASSES else setting


def _call(result: Comparison) -> str:
    settings = result.settings
    methods = "".join(f"        {n!r}: {_method(r)},\n" for n, r in result.methods.items())
    keywords = {"methods": f"{{\n{methods}    }}"}
    keywords |= {key: source_of(settings[key]) for key in _OBJECT_SETTINGS if settings.get(key)}
    plain = ["n_neighbors", "scoring", "n_splits", "n_repeats", "random_state"]
    plain += ["label_noise", "noise_on"] if settings.get("label_noise") else []
    keywords |= {key: repr(settings[key]) for key in plain if settings.get(key) is not None}
    splitters = set(result.datasets["cv"]) - {"given splits"}
    default = [f"{key}={settings.get(key)}" for key in ("n_splits", "n_repeats", "random_state")]
    for splitter in splitters:
        parts = re.split(r"[(),] ?", splitter)
        if not (splitter.startswith("RepeatedStratified") and set(default) <= set(parts)):
            keywords["cv"] = splitter
    lines = "".join(f"    {key}={value},\n" for key, value in keywords.items())
    return f"import hubkit as hk\n\nresult = hk.compare(\n    data,\n{lines})"


def _method(record: dict[str, Any]) -> str:
    if record["estimator"].endswith(")"):
        return source_of(record["estimator"])
    # A method given by name is recorded as its class; a later preset is the more specific.
    parameters = record["parameters"]
    for name, (kind, preset) in reversed(METHODS.items()):
        if kind.__name__ == record["estimator"] and preset.items() <= parameters.items():
            shared = ("n_neighbors", "cache", "n_jobs", *_OBJECT_SETTINGS)
            defaults = kind(**preset).get_params()
            own = {k: v for k, v in parameters.items() if k not in shared and v != defaults.get(k)}
            return repr((name, own) if own else name)
    return str(record["estimator"])
