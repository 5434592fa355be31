"""Files of bare vectors: the .fvecs family of the TEXMEX benchmarks, and safetensors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit.datasets._open import decoding, open_bytes, optional_library, plain_name
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._arrays import matrix_table, table_of_arrays

VECS_TYPES = {".fvecs": "<f4", ".bvecs": "u1", ".ivecs": "<i4"}
_TENSOR_TYPES = {"BOOL": "?", "F16": "<f2", "F32": "<f4", "F64": "<f8"}
_TENSOR_TYPES |= {f"{s}{8 * size}": f"<{s.lower()}{size}" for s in "IU" for size in (1, 2, 4, 8)}


def read_vecs(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    """Each row is its length, as a 32-bit integer, and then that many values."""
    value = np.dtype(VECS_TYPES.get(plain_name(path).suffix.lower(), "<f4"))
    with open_bytes(path) as stream:
        content = stream.read()
    width = int.from_bytes(content[:4], "little", signed=True)
    if width < 1 or len(content) % (4 + width * value.itemsize):
        raise ValueError(
            f"its {len(content):,} bytes are not whole rows of {width} {value.name} values; it is "
            "cut short, or has the wrong suffix."
        )
    rows = np.frombuffer(content, [("width", "<i4"), ("values", value, (width,))])
    if len(odd := np.flatnonzero(rows["width"] != width)):
        raise ValueError(f"row {odd[0] + 1} has another length than the first, which has {width}.")
    yield matrix_table(rows["values"].copy())


def read_safetensors(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    safetensors = optional_library("safetensors", "safetensors")
    with open_bytes(path) as stream, decoding("safetensors"):
        tensors = dict(safetensors.deserialize(stream.read()))
    arrays = {name: _array(name, tensors[name]) for name in sorted(tensors)}
    yield table_of_arrays(arrays, options)


def _array(name: str, tensor: dict[str, Any]) -> NDArray[Any]:
    kind, content = tensor["dtype"], tensor["data"]
    if kind == "BF16":  # NumPy has no such type, but it is the upper half of a float32
        values = (np.frombuffer(content, "<u2").astype(np.uint32) << 16).view(np.float32)
    elif kind in _TENSOR_TYPES:
        values = np.frombuffer(content, _TENSOR_TYPES[kind])
    else:
        raise ValueError(f"the tensor {name!r} has the type {kind}; save it as float32.")
    return values.reshape(tensor["shape"])
