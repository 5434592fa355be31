"""What a `backend` argument means."""

from hubkit.neighbors._rows import Rows
from hubkit.neighbors.backends._base import Backend, Exact
from hubkit.neighbors.backends._faiss import FaissHNSW
from hubkit.neighbors.backends._hnswlib import Hnswlib
from hubkit.neighbors.backends._nndescent import NNDescent
from hubkit.neighbors.metrics._base import Metric

BackendLike = str | Backend

BACKENDS: dict[str, type[Backend]] = {
    backend.name: backend for backend in (Exact, FaissHNSW, Hnswlib, NNDescent)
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
    backend._check_parameters()
    return backend


def check_support(backend: Backend, items: Rows, metric: Metric) -> None:
    """Refuse a job that the backend cannot do, and name those that can."""
    if obstacle := backend._obstacle(items, metric):
        able = [other for other in BACKENDS.values() if not other._obstacle(items, metric)]
        able.sort(key=lambda other: other.is_exact)  # the user wanted an approximate one
        choices = " or ".join(repr(other.name) for other in able)
        raise ValueError(f"The {backend.name} backend {obstacle}; use backend={choices}.")
