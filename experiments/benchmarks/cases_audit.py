"""The time and memory that an audit of 100 000 x 384 float32 embeddings needs.

For memory, an audit runs in a process of its own, whose whole peak is reported: the interpreter,
the libraries and the input too. `python -m experiments.benchmarks.cases_audit ITEMS QUERIES` runs
one.
"""

import functools
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import hubkit as hk
from experiments.benchmarks.harness import Bench, Row, case
from experiments.benchmarks.machine import load_faiss

LIMIT_MB = 700
N_FEATURES = 384
STATUS = Path("/proc/self/status")


def audit_once(n_items: int, n_queries: int) -> None:
    """Audit vectors that lean one way, as embeddings do. Print the peak in MB, and the seconds."""
    rng = np.random.default_rng(0)
    items = rng.standard_normal((n_items, N_FEATURES), np.float32)
    items += 0.3
    items[-10:] = items[0]  # with duplicates, the audit cannot search the array as it is
    options = {}
    if n_queries:
        queries = 4 * rng.standard_normal((n_queries, N_FEATURES), np.float32)
        queries += items[:n_queries] + 0.5
        options = {"queries": queries, "truth": [(row, row) for row in range(n_queries)]}
    start = time.perf_counter()
    hk.audit(items, **options)
    seconds = time.perf_counter() - start
    # getrusage would include the peak of the process that started this one.
    peak = re.search(r"VmHWM:\s*(\d+)", STATUS.read_text())[1]
    print(int(peak) * 1024 / 1e6, seconds)


def memory(bench: Bench, n_queries: int, times: int = 1) -> list[Row]:
    """With `times` as many items, the limit is as many times higher."""
    if not STATUS.exists():
        print("The audit's peak memory is measured on Linux only.")
        return []
    n_items, n_queries = (600, min(n_queries, 60)) if bench.quick else (100_000 * times, n_queries)
    output = subprocess.check_output(
        [sys.executable, "-m", "experiments.benchmarks.cases_audit", str(n_items), str(n_queries)],
        cwd=Path(__file__).resolve().parents[2],
    )
    peak, seconds = map(float, output.split())
    asking = f"{n_queries} queries" if n_queries else "each item a query"
    title = f"Audit of {n_items} x {N_FEATURES} float32, {asking}"
    took = f"{seconds:.0f} s on all cores"
    limit = LIMIT_MB * times
    return [Row(title, "the memory limit", peak, limit, 1.0, took, peak_mb=peak, unit="MB")]


@case("audit-time")
def tuned_audit(bench: Bench) -> list[Row]:
    """The default audit, with truth, beside faiss's plain search of the same queries."""
    n_items, n_queries = (600, 90) if bench.quick else (100_000, 3000)
    faiss, rng = load_faiss(), np.random.default_rng(0)
    items = rng.standard_normal((n_items, N_FEATURES), np.float32) + np.float32(0.3)
    queries = items[:n_queries] + 4 * rng.standard_normal((n_queries, N_FEATURES), np.float32) + 2
    faiss.normalize_L2(items)
    faiss.normalize_L2(queries)
    truth = [(row, row) for row in range(n_queries)]

    def search() -> np.ndarray:
        index = faiss.IndexFlatIP(N_FEATURES)
        index.add(items)
        return index.search(queries, 10)[1]

    run = functools.partial(hk.audit, queries=queries, truth=truth, cache=False, n_jobs=1)
    run(items[: 2 * n_queries])
    ours, audit = bench.time(lambda: run(items))
    theirs, lists = bench.time(search)
    counts = np.bincount(lists.ravel(), minlength=n_items)
    same = np.minimum(counts, audit.items["occurrences"]).sum() / lists.size
    title = f"Tuned audit of {n_items} x {N_FEATURES} float32, {n_queries} queries"
    answers = f"{same:.2%} of results equal; recommends {audit.recommended}"
    return [Row(title, "faiss, one plain search", ours, theirs, 1 / 15, answers, same > 0.999)]


case("audit-queries")(functools.partial(memory, n_queries=10_000))
case("audit-items", opt_in=True)(functools.partial(memory, n_queries=0))
case("audit-million", opt_in=True)(functools.partial(memory, n_queries=300, times=10))

if __name__ == "__main__":
    audit_once(*map(int, sys.argv[1:]))
