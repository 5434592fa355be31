"""The Python that applies an audit's advice."""

import re
from typing import Any

from hubkit._core import CodeWriter, is_ours
from hubkit.neighbors import IndexOptions, resolve_backend, resolve_metric
from hubkit.reduction import REDUCTION_NAMES, Reducer, candidate_depth, uses_bank
from hubkit.retrieval._inputs import Side
from hubkit.retrieval._methods import own_parameters
from hubkit.retrieval._reranking import Tried

_FOLDING = [
    "# Or let an inner-product index apply it: store fix.transform_items(items), and search with",
    "# fix.transform_queries(queries). Both take space='euclidean' or 'cosine' for other indexes.",
]


def write_code(
    tried: Tried | None,
    items: Side,
    queries: Side | None,
    *,
    n_neighbors: int,
    n_bank: int,
    seed: int,
    options: IndexOptions,
    tolerance: float | None,
    folds: bool,
    exclude_self: bool,
) -> str:
    """Python that sets `neighbors` to each query's item rows, as the audit measured them."""
    lines = ["import numpy as np", "import hubkit as hk", ""]
    for vectors in filter(None, (items, queries)):
        lines += vectors.source
    metric = _keyword("metric", options.metric)
    copies = metric if tolerance is None else f"{metric}, tolerance={float(tolerance)!r}"
    is_exact = resolve_backend(options.backend).is_exact
    keywords = [metric] if is_exact else [metric, _keyword("backend", options.backend)]
    search = ", ".join(keywords)
    indexed, asked = "items", ", queries=queries" if queries else ""
    if items.n_copies:
        lines.append(f"kept = hk.distinct_rows(items, {copies})")
        indexed = "items[kept]"
    groups, query_groups = "", ""
    if exclude_self:
        lines += [
            "# `ids` and `query_ids` name the rows. A query never lists an item of its own group.",
            "groups, query_groups = np.asarray(ids, str), np.asarray(query_ids, str)",
        ]
        groups = ", groups=groups[kept]" if items.n_copies else ", groups=groups"
        query_groups = ", query_groups=query_groups"
    search += groups + query_groups
    reducer, bank = None if tried is None else tried.unfitted, None
    if reducer is not None and queries and uses_bank(reducer):
        pool = f"hk.distinct_rows(queries, {copies})" if queries.n_copies else len(queries.kept)
        lines.append(f"bank_rows = np.random.default_rng({seed}).permutation({pool})[:{n_bank}]")
        bank = "queries[bank_rows]"

    found, serving = "graph.indices", []
    if tried is None or reducer is None:
        if tried is not None:
            lines.append(f"centering = hk.Centering().fit({indexed})")
            indexed = f"centering.transform({indexed})"
            asked = ", queries=centering.transform(queries)" if queries else ""
        lines.append(
            f"graph = hk.neighbor_graph({indexed}, n_neighbors={n_neighbors}{asked}, {search})"
        )
    elif tried.correction is not None and is_exact and is_ours(reducer):
        most = len(items.kept) - (queries is None or exclude_self)
        depth = min(candidate_depth(reducer, n_neighbors) or most, most)
        arguments = [indexed, str(bank), repr(reducer.name), metric]
        arguments += [f"{key}={value!r}" for key, value in tried.correction.parameters.items()]
        lines += [
            f"fix = hk.Correction.fit({', '.join(arguments)})",
            "# Ship it with fix.save(path) and hk.Correction.load(path).",
            f"offsets = fix.offsets({indexed})  # every item needs its own, also one added later",
            "# To serve a query, fetch its candidates and sort them by distance plus offset.",
            f"graph = hk.neighbor_graph({indexed}, n_neighbors={depth}{asked}, {search})",
            "order = np.argsort(graph.distances + offsets[graph.indices], axis=1, kind='stable')",
        ]
        found = f"np.take_along_axis(graph.indices, order[:, :{n_neighbors}], axis=1)"
        if folds and resolve_metric(options.metric).similarity_at_zero is not None:
            serving = _FOLDING
    else:
        lines += [
            *_reducer_lines(reducer, keywords),
            f"reducer.fit({indexed}{f', bank={bank}' if bank else ''}{groups})",
            f"graph = reducer.neighbor_graph(n_neighbors={n_neighbors}{asked}{query_groups})",
        ]
    lines.append(f"neighbors = {f'kept[{found}]' if items.n_copies else found}")
    code = "\n".join(lines + serving) + "\n"
    return code if re.search(r"\bnp\.", code) else code.removeprefix("import numpy as np\n")


def _reducer_lines(reducer: Reducer, search: list[str]) -> list[str]:
    if is_ours(reducer) and reducer.name in REDUCTION_NAMES:
        own = [_keyword(key, value) for key, value in own_parameters(reducer).items()]
        return [f"reducer = hk.reducer({', '.join([repr(reducer.name), *own, *search])})"]
    writer = CodeWriter("items", "queries", "reducer")
    lines = [f"reducer = {writer.expression(reducer, 'own_reducer')}"]
    # A user's class need not take the search keywords.
    lines += [f"reducer.{keyword.replace('=', ' = ', 1)}" for keyword in search]
    if writer.variables:
        lines.insert(0, f"# Define as in the audit: {', '.join(writer.variables)}")
    return [*sorted(writer.imports), *lines]


def _keyword(name: str, value: Any) -> str:
    """A value that is not a number, a name or one of our objects is left to a variable."""
    writer = CodeWriter()
    text = writer.expression(value, name)
    return f"{name}={name if writer.imports or writer.variables else text}"
