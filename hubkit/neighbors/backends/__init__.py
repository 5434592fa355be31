"""What a `backend` argument means."""

from hubkit.neighbors._rows import Rows
from hubkit.neighbors.backends._base import ApproximateBackend, Exact
from hubkit.neighbors.backends._faiss import FaissHNSW
from hubkit.neighbors.backends._hnswlib import Hnswlib
from hubkit.neighbors.backends._nndescent import NNDescent
from hubkit.neighbors.metrics._metrics import Metric

Backend = Exact | ApproximateBackend
BackendLike = str | Backend

APPROXIMATE_BACKENDS = (FaissHNSW, Hnswlib, NNDescent)
BACKENDS: dict[str, type[Backend]] = {"exact": Exact} | {
    backend.name: backend for backend in APPROXIMATE_BACKENDS
}


def resolve_backend(backend: BackendLike) -> Backend:
    """Check a `backend` argument."""
    if isinstance(backend, str) and backend in BACKENDS:
        backend = BACKENDS[backend]()
    if not isinstance(backend, Backend):
        raise ValueError(
            f"backend must be one of {', '.join(BACKENDS)}, or an object such as FaissHNSW(); "
            f"got {backend!r}."
        )
    if isinstance(backend, ApproximateBackend):
        backend._check_parameters()
    return backend


def check_support(backend: Backend, items: Rows, metric: Metric) -> None:
    """Refuse a job that the backend cannot do, and name those that can."""
    if isinstance(backend, Exact) or backend._supports(items, metric):
        return
    able = [other.name for other in APPROXIMATE_BACKENDS if other._supports(items, metric)]
    if metric.function is None and metric.name in backend.metrics:
        lack = "would make this sparse matrix dense"
    else:
        lack = f"has no {metric.name} distance (it has {', '.join(backend.metrics)})"
    choices = " or ".join(repr(name) for name in [*able, "exact"])
    raise ValueError(f"The {backend.name} backend {lack}; use backend={choices}.")
