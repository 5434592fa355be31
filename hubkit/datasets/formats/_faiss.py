"""The vectors in a faiss index, or in its file."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hubkit._core import run_faiss, warn
from hubkit.datasets._open import decoding, open_bytes
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable


def is_faiss_index(source: object) -> bool:
    faiss = sys.modules.get("faiss")
    return faiss is not None and isinstance(source, faiss.Index | faiss.IndexBinary)


def read_faiss(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    import faiss

    with open_bytes(path) as stream, decoding("a faiss index"):
        is_binary = stream.read(2) == b"IB"
    with open_bytes(path) as stream, decoding("a faiss index"):
        read = faiss.read_index_binary if is_binary else faiss.read_index
        reader = faiss.PyCallbackIOReader(stream.read)  # type: ignore[attr-defined]
        index = run_faiss(1, lambda: read(reader))
    yield table_of_index(index)


def table_of_index(index: Any) -> RawTable:
    """The vectors as the index holds them, and their ids unless those are the row numbers."""
    import faiss

    if not index.ntotal:
        raise ValueError("the faiss index is empty; add the vectors to it first.")
    is_binary = isinstance(index, faiss.IndexBinary)
    downcast: Any = faiss.downcast_IndexBinary if is_binary else faiss.downcast_index
    inner, ids = downcast(index), np.arange(index.ntotal)
    if hasattr(inner, "id_map"):
        inner, ids = downcast(inner.index), faiss.vector_to_array(inner.id_map)
    try:
        if is_binary:
            codes = run_faiss(1, lambda: inner.reconstruct_n(0, inner.ntotal))
            vectors = np.unpackbits(codes, axis=1, bitorder="little")
        elif faiss.try_extract_index_ivf(inner) is None:
            vectors = run_faiss(1, lambda: inner.reconstruct_n(0, inner.ntotal))
        else:
            vectors, stored = run_faiss(1, lambda: _from_inverted_lists(inner))
            ids = ids[stored] if hasattr(downcast(index), "id_map") else stored
    except RuntimeError:
        raise ValueError(
            f"faiss cannot give back the vectors of this {type(inner).__name__}; pass the vectors "
            "that it was built from."
        ) from None
    table = RawTable(vectors, is_matrix=True, notes=[f"from a faiss {type(inner).__name__}"])
    if not np.array_equal(ids, np.arange(len(ids))):
        table.beside = {"ids": ids}
    metrics = {faiss.METRIC_L2: "euclidean", faiss.METRIC_INNER_PRODUCT: "inner_product"}
    metrics |= {faiss.METRIC_L1: "manhattan", faiss.METRIC_Linf: "chebyshev"}
    table.metric = "hamming" if is_binary else metrics.get(index.metric_type)
    if not is_binary and not _is_lossless(inner):
        warn(
            f"This faiss {type(inner).__name__} compresses or transforms its vectors, so those "
            "read from it are not the originals; pass the originals if you have them."
        )
    return table


def _from_inverted_lists(index: Any) -> tuple[Any, Any]:
    """The vectors in the order of their ids, which may be any numbers, and those ids."""
    import faiss
    from faiss.contrib.inspect_tools import get_invlist

    copy = faiss.clone_index(index)  # looking vectors up by id changes the index
    ivf = faiss.extract_index_ivf(copy)
    ids = np.sort(np.concatenate([get_invlist(ivf.invlists, at)[0] for at in range(ivf.nlist)]))
    if not np.diff(ids).all():
        raise ValueError("several vectors in the faiss index have one id; pass them as an array.")
    ivf.set_direct_map_type(faiss.DirectMap.Hashtable)  # type: ignore[attr-defined]
    return np.array([copy.reconstruct(int(each)) for each in ids]), ids


def _is_lossless(index: Any) -> bool:
    import faiss

    for part in ("refine_index", "storage"):  # where a refining or a graph index keeps its vectors
        if hasattr(index, part):
            return _is_lossless(faiss.downcast_index(getattr(index, part)))
    return isinstance(index, faiss.IndexFlat | faiss.IndexIVFFlat)
