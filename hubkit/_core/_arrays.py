"""Arrays on disk: plain .npz files with a JSON header, never pickles."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core._files import PathLike, atomic_write, check_format_version

Arrays = dict[str, NDArray[Any]]


def write_arrays(path: PathLike, format_name: str, version: int, arrays: Arrays) -> None:
    """Store named fields: the single values in the header, the rest as arrays."""
    scalars = {name: array.item() for name, array in arrays.items() if array.ndim == 0}
    header = {"format": format_name, "format_version": version, **scalars}
    members: dict[str, Any] = {name: array for name, array in arrays.items() if array.ndim}
    header["arrays"] = list(members)  # a zip file has no checksum on its list of members
    header["shapes"] = {name: array.shape for name, array in members.items()}
    with atomic_write(path) as stream:
        np.savez(stream, header=np.array(json.dumps(header)), **members)


def read_arrays(path: PathLike, format_name: str, newest: int, what: str) -> Arrays:
    """Return the fields that `write_arrays` stored. Messages call such a file `what`."""
    with Path(path).expanduser().open("rb") as stream:
        try:
            with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop("header").item())
            found_format, found_version = header.pop("format"), header.pop("format_version")
        except MemoryError:
            raise
        except Exception as error:  # zipfile and NumPy raise a dozen kinds for altered bytes
            raise ValueError(f"{path} is damaged, or is not {what}: {error}") from None
    if found_format != format_name:
        raise ValueError(f"{path} holds {found_format!r}, not {what}.")
    check_format_version(path, found_version, newest)
    if missing := set(map(str, np.ravel(header.pop("arrays", [])))) - arrays.keys():
        raise ValueError(f"{path} is damaged: it lacks {', '.join(sorted(missing))}.")
    shapes = header.pop("shapes", None)
    for name, array in arrays.items() if isinstance(shapes, dict) else ():
        if list(array.shape) != (shape := shapes.get(name, list(array.shape))):
            raise ValueError(f"{path} is damaged: {name} has shape {[*array.shape]}, not {shape}.")
    return arrays | {name: np.asarray(value) for name, value in header.items()}
