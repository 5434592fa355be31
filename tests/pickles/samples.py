"""One object of each kind that users pickle, and the answers that it must keep giving.

`python -m tests.pickles.samples FILE.zip` stores both, as made by the hubkit that is imported.
"""

import io
import pickle
import sys
import warnings
import zipfile
from types import SimpleNamespace

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline

import hubkit as hk

GENERATOR = np.random.RandomState(0)  # unlike default_rng, its stream never changes
y = np.arange(210) % 3
X = GENERATOR.normal(size=(210, 4)) + y[:, None]
QUERIES = GENERATOR.normal(size=(12, 4)) + 1
BANK = GENERATOR.normal(size=(30, 4))
REDUCTIONS = (
    *("local_scaling", "nicdm", "csls", "dis_sim_local", "mp_gaussian", "mp_empirical"),
    *("inverted_softmax", "dynamic_inverted_softmax", "simcos", "simhub"),
)


class Damped(hk.NeighborClassifier):
    """A user's subclass."""

    def __init__(self, n_neighbors=5, *, damping=1.0):
        super().__init__(n_neighbors)
        self.damping = damping

    def votes(self, graph, y):
        return np.eye(3)[y] / (1 + self.damping * hk.occurrences(graph, y).bad[:, None])


def largest_gap(a, b):
    return float(np.abs(a - b).max())


def make_samples():
    names = ("knn", "dw-knn", "whw-knn", "h-fnn", "whiknn", "nhbnn", "fuzzy-knn", "frnn-owa")
    models = {name: hk.classifier(name) for name in names}
    metrics = ("euclidean", "cosine", "chebyshev", "inner_product", "mahalanobis", "seuclidean")
    models |= {f"knn {name}": hk.KNNClassifier(metric=name) for name in (*metrics, "canberra")}
    models |= {
        "knn minkowski": hk.KNNClassifier(metric=hk.Minkowski(3)),
        "knn function": hk.KNNClassifier(metric=largest_gap),
        "knn faiss": hk.KNNClassifier(backend=hk.FaissHNSW(M=4, ef=8), metric="cosine"),
        "knn hnswlib": hk.KNNClassifier(backend="hnswlib", metric="euclidean"),
        "knn pynndescent": hk.KNNClassifier(backend="pynndescent", n_jobs=1),
        "hiknn nicdm": hk.HIKNNClassifier(reduction="nicdm"),
        "hw-knn csls faiss": hk.HWKNNClassifier(reduction=hk.CSLS(3, backend="faiss")),
        "frnn-owa faiss": hk.FRNNClassifier(backend="faiss"),
        "frnn-owa euclidean": hk.FRNNClassifier(metric="euclidean"),
        "subclass": Damped(damping=0.5),
        "pipeline": make_pipeline(hk.FNorm(), hk.HFNNClassifier()),
        "regressor": hk.FRNNRegressor(),
        "outliers": hk.AntiHubDetector(novelty=True),
        "clustering": hk.HubClustering(3, random_state=0),
        "insight": hk.InsightSelector(),
        "prototypes": hk.FuzzyRoughSelector(),
        "transformer": hk.NeighborsTransformer(),
        "transformer csls": hk.NeighborsTransformer(reduction="csls"),
        "centering": hk.Centering(),
        "block scaler": hk.BlockScaler(),
    }
    models |= {name: hk.reducer(name, n_candidates=20) for name in REDUCTIONS}
    samples = {name: model.fit(X, y) for name, model in models.items()}
    samples["knn sparse"] = hk.KNNClassifier().fit(sparse.csr_matrix(X), y)
    samples["csls bank"] = hk.CSLS(n_candidates=20).fit(X, bank=BANK, groups=np.arange(210) // 2)
    samples["inverted_softmax bank"] = hk.InvertedSoftmax(n_candidates=20).fit(X, bank=BANK)
    distances = np.abs(X[:30, None] - X[:30]).sum(axis=2)
    samples["knn precomputed"] = hk.KNNClassifier(metric="precomputed").fit(distances, y[:30])
    samples["knn dask"] = model = hk.KNNClassifier().fit(X, y)
    model.backend = hk.DaskExact(SimpleNamespace(scatter=None))
    return samples | make_results()


def make_results():
    data, graph = hk.Dataset(X, y, name="blobs"), hk.neighbor_graph(X, 5)
    options = {"n_splits": 3, "n_repeats": 1, "keep_predictions": True}
    result = hk.compare({"a": data, "b": (X[:90], y[:90])}, ["knn", "hiknn"], **options)
    return {
        "graph": graph,
        "occurrences": hk.occurrences(graph, y),
        "dataset": data,
        "cache": hk.GraphCache("/graphs", max_bytes=1000),
        "comparison": result,
        "ranking": result.ranking(),
        "t-test": result.test("hiknn", "knn", dataset="a"),
        "bayesian test": result.bayesian_test("hiknn", "knn", dataset="a"),
        "analysis": hk.analyze(data),
        "audit": hk.audit(X, X + 0.3, truth=np.arange(210), reductions=["csls"]),
    }


RESULT_ANSWERS = {
    "graph": lambda graph: graph.truncate(3).distances,
    "occurrences": lambda counts: [counts.total, counts.bad],
    "dataset": lambda data: np.c_[data.X, data.y],
    "cache": lambda cache: cache.max_bytes,
    "comparison": lambda result: result.summary()[["mean", "low", "high"]],
    "ranking": lambda ranking: ranking.mean_ranks,
    "t-test": lambda test: test.confidence_interval(),
    "bayesian test": lambda test: test.p_better,
    "analysis": lambda analysis: analysis.suspects().select_dtypes("number"),
    "audit": lambda audit: audit.offsets["csls"],
    "insight": lambda selector: selector.sample_indices_,
    "prototypes": lambda selector: selector.sample_indices_,
    "knn precomputed": lambda model: model.predict_proba(np.abs(QUERIES[:, None] - X[:30]).sum(2)),
}


def answer(name, sample):
    """What the sample says, as numbers."""
    if name in RESULT_ANSWERS:
        return np.asarray(RESULT_ANSWERS[name](sample), float)
    if isinstance(sample, hk.Reducer):
        graphs = sample.neighbor_graph(4), sample.neighbor_graph(4, QUERIES)
        return np.vstack([np.c_[graph.indices, graph.distances] for graph in graphs])
    methods = ("predict_proba", "score_samples", "predict", "transform")
    found = next(getattr(sample, method) for method in methods if hasattr(sample, method))(QUERIES)
    return found.toarray() if sparse.issparse(found) else found


def store(path):
    with warnings.catch_warnings(action="ignore", category=hk.HubkitWarning):
        samples = make_samples()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as archive:
        for name, sample in samples.items():
            archive.writestr(f"{name}.pickle", pickle.dumps(sample))
            np.save(expected := io.BytesIO(), answer(name, sample))
            archive.writestr(f"{name}.npy", expected.getvalue())


if __name__ == "__main__":
    from tests.pickles import samples  # so that pickles name this module, and not __main__

    samples.store(sys.argv[1])
