"""The Python that applies an audit's advice."""

import re
from typing import Any

from hubkit._core import CodeWriter, is_ours
from hubkit.retrieval._inputs import Vectors


def write_code(
    reduction: str | None,
    items: Vectors,
    queries: Vectors | None,
    *,
    n_neighbors: int,
    n_candidates: int,
    n_bank: int,
    seed: int,
    metric: Any,
    backend: Any,
    tolerance: float | None,
) -> str:
    """Python that sets `neighbors` to each query's item rows, as the audit measured them."""
    lines = ["import numpy as np", "import hubkit as hk", ""]
    for vectors in filter(None, (items, queries)):
        lines += vectors.source
    search = _keyword("metric", metric)
    copies = search if tolerance is None else f"{search}, tolerance={float(tolerance)!r}"
    if backend != "exact":
        search += f", {_keyword('backend', backend)}"
    indexed, asked = "items", "queries"
    if items.n_copies:
        lines.append(f"kept = hk.distinct_rows(items, {copies})")
        indexed = "items[kept]"

    def lists() -> str:
        return f"n_neighbors={n_neighbors}" + (f", queries={asked}" if queries else "")

    if reduction == "centering":
        lines.append(f"centering = hk.Centering().fit({indexed})")
        indexed, asked = f"centering.transform({indexed})", "centering.transform(queries)"
    if reduction in (None, "centering"):
        lines.append(f"graph = hk.neighbor_graph({indexed}, {lists()}, {search})")
    else:
        if queries and n_bank:
            pool = f"hk.distinct_rows(queries, {copies})" if queries.n_copies else len(queries.kept)
            lines.append(
                f"bank_rows = np.random.default_rng({seed}).permutation({pool})[:{n_bank}]"
            )
        lines += [
            f"reducer = hk.reducer({reduction!r}, n_candidates={n_candidates}, {search})",
            f"reducer.fit({indexed}{', bank=queries[bank_rows]' if n_bank else ''})",
            f"graph = reducer.neighbor_graph({lists()})",
        ]
    lines.append(f"neighbors = {'kept[graph.indices]' if items.n_copies else 'graph.indices'}")
    code = "\n".join(lines) + "\n"
    return code if re.search(r"\bnp\.", code) else code.removeprefix("import numpy as np\n")


def _keyword(name: str, value: Any) -> str:
    """A value that is neither a name nor one of our objects is left to a variable."""
    writer = CodeWriter()
    text = writer.expression(value, name) if isinstance(value, str) or is_ours(value) else name
    return f"{name}={name if writer.imports or writer.variables else text}"
