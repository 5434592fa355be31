"""Images and text embeddings in float32, beside faiss's flat index. Preparation is included."""

import gzip
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hubkit as hk
from experiments.benchmarks.harness import Bench, Peer, Row, case, peak_megabytes
from experiments.benchmarks.machine import has_avx512, load_faiss
from experiments.benchmarks.peers import spread

Vectors = NDArray[np.float32]

K = 10
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
PEER_QUERIES = 2048


def gaussian(bench: Bench) -> list[Vectors]:
    sizes = (3000, 100) if bench.quick else (50_000, 10_000)
    rng = np.random.default_rng(0)
    return [rng.standard_normal((size, 384), np.float32) for size in sizes]


def fashion(bench: Bench) -> list[Vectors]:
    files = [FASHION / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    pixels = [np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=16) for f in files]
    return [each.reshape(-1, 784).astype(np.float32) for each in pixels]


def wordnet(bench: Bench) -> list[Vectors]:
    folder = Path(bench.folder or "", "embeddings")
    return [np.load(folder / f"wordnet60k_{part}.npy") for part in ("items", "queries")]


SETS = {"Fashion-MNIST": fashion, "WordNet": wordnet, "Gaussian": gaussian}


def load(name: str, bench: Bench) -> list[Vectors]:
    """Items and queries, or nothing if their files are absent."""
    try:
        return gaussian(bench) if bench.quick else SETS[name](bench)
    except FileNotFoundError as error:
        print(f"Skipped: there is no {error.filename}; see docs/data-sets.md.", file=sys.stderr)
        return []


def flat_index(items: Vectors, metric: str) -> Any:
    """For cosine, the items have length 1."""
    faiss = load_faiss()
    index = (faiss.IndexFlatL2 if metric == "euclidean" else faiss.IndexFlatIP)(items.shape[1])
    index.add(items)
    return index


def for_faiss(rows: Vectors, metric: str) -> Vectors:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric == "cosine" else rows


def compare(
    items: Vectors, queries: Vectors, metric: str, ours: list[Any], theirs: NDArray[np.int64]
) -> tuple[bool, str]:
    """Measure up to 500 of both sides' lists again in float64, which leaves ties free."""
    wrong = inexact = 0
    sample = spread(len(queries), 500)
    for at in sample:
        rows = items[np.r_[ours[0][at], theirs[at]]].astype(float)
        query = queries[at].astype(float)
        if metric == "euclidean":
            found = np.linalg.norm(rows - query, axis=1)
        else:
            found = 1 - rows @ query / (np.linalg.norm(rows, axis=1) * np.linalg.norm(query))
        mine, peers, slack = found[:K], np.sort(found[K:]), 1e-12 * (1 + found[:K])
        is_reported = len(set(ours[0][at])) == K and (np.abs(mine - ours[1][at]) <= slack).all()
        wrong += not is_reported or (peers < mine - slack).any()
        inexact += (peers > mine + slack).any()
    if wrong:
        return False, f"{wrong} of our {len(sample)} lists are wrong"
    return True, f"peer errs in {inexact} of {len(sample)} lists" if inexact else "agree"


def batch(
    name: str, metric: str, targets: tuple[float, float], is_self: bool, bench: Bench
) -> list[Row]:
    """`targets` are without and with AVX-512."""
    if not (loaded := load(name, bench)):
        return []
    items, queries = loaded[0], loaded[0 if is_self else 1]
    rows = spread(len(queries), PEER_QUERIES)
    asked = for_faiss(queries[rows], metric)

    def ours(n_queries: int | None = None) -> hk.NeighborGraph:
        given = None if is_self and n_queries is None else queries[:n_queries]
        return hk.neighbor_graph(items, K, queries=given, metric=metric, cache=False, n_jobs=1)

    def check(graph: hk.NeighborGraph, listed: NDArray[np.int64]) -> tuple[bool, str]:
        if is_self:
            listed = np.array(
                [each[each != row][:K] for row, each in zip(rows, listed, strict=True)]
            )
        lists = [graph.indices[rows], graph.distances[rows]]
        return compare(items, queries[rows], metric, lists, listed)

    peer = Peer(
        "faiss",
        lambda index: index.search(asked, K + is_self)[1],
        check,
        targets[has_avx512()],
        len(rows) / len(queries),
        partial(flat_index, for_faiss(items, metric), metric),
    )
    job = "all against all" if is_self else f"{len(queries)} queries"
    title = f"{metric}, {name}, {len(items)} x {items.shape[1]}, {job}"
    return bench.race(title, ours, [peer], warm_up=partial(ours, 600))


@case("wordnet-one-query")
def one_query(bench: Bench) -> list[Row]:
    """Both indexes are built beforehand, as a service would hold them."""
    if not (loaded := load("WordNet", bench)):
        return []
    items, queries = loaded[0], loaded[1][:100]
    index = hk.Index(items, metric="cosine", n_jobs=1)
    flat, asked = flat_index(for_faiss(items, "cosine"), "cosine"), for_faiss(queries, "cosine")

    def ours() -> list[hk.NeighborGraph]:
        return [index.search(query[None], K) for query in queries]

    def theirs() -> NDArray[np.int64]:
        return np.vstack([flat.search(query[None], K)[1] for query in asked])

    def check(graphs: list[hk.NeighborGraph], listed: NDArray[np.int64]) -> tuple[bool, str]:
        lists = [[graph.indices[0] for graph in graphs], [graph.distances[0] for graph in graphs]]
        return compare(items, queries, "cosine", lists, listed)

    peer = Peer("faiss, index built", theirs, check, 2 if has_avx512() else 1.5)
    return bench.race("cosine, WordNet, 100 single queries on a kept index", ours, [peer])


@case("million-memory", opt_in=True)
def million(bench: Bench) -> list[Row]:
    """What a kept index and its search hold beside the input."""
    rng = np.random.default_rng(0)
    items = rng.standard_normal((3000 if bench.quick else 1_000_000, 384), np.float32)
    queries = rng.standard_normal((64, 384), np.float32)

    def ours(rows: Vectors = items) -> hk.NeighborGraph:
        return hk.Index(rows, cache=False).search(queries, K)

    ours(items[:30_000])
    title, size = f"cosine, memory, {len(items)} x 384 float32", items.nbytes / 1e6
    return [Row(title, "the input's size", peak_megabytes(ours), size, 1, unit="MB")]


case("fashion-mnist")(partial(batch, "Fashion-MNIST", "euclidean", (3, 5), False))
case("wordnet")(partial(batch, "WordNet", "cosine", (1.5, 3), False))
case("gaussian")(partial(batch, "Gaussian", "cosine", (1.2, 2), False))
case("wordnet-all")(partial(batch, "WordNet", "cosine", (2.2, 4.5), True))
