"""The file format of a saved graph."""

import numpy as np

from hubkit._core import Arrays, Floats, PathLike, read_arrays, write_arrays

GRAPH_FORMAT = "hubkit-graph"
GRAPH_VERSION = 1


def write_graph(path: PathLike, arrays: Arrays) -> None:
    write_arrays(path, GRAPH_FORMAT, GRAPH_VERSION, arrays)


def read_graph(path: PathLike) -> Arrays:
    """Return the fields that `write_graph` stored."""
    arrays = read_arrays(path, GRAPH_FORMAT, GRAPH_VERSION, "a saved graph")
    if missing := {"indices", "n_items", "same_points"} - arrays.keys():
        raise ValueError(f"{path} is damaged: it lacks {', '.join(sorted(missing))}.")
    return arrays


def check_distances(distances: Floats) -> None:
    """Refuse stored distances that no search gives."""
    faults = {
        "holds NaN": np.isnan(distances),
        "is not sorted by distance": distances[:, 1:] < distances[:, :-1],
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise ValueError(f"row {is_faulty.any(axis=1).argmax()} {fault}.")
