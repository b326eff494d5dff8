"""The pool that work units run on."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from panelsmith import progress


class Pool(Executor):
    """Runs pure functions, ``slots`` at a time; each may hold ``unit_memory`` bytes, if given."""

    def __init__(self, inner: Executor, slots: int, unit_memory: int | None = None) -> None:
        self.inner = inner
        self.slots = slots
        self.unit_memory = unit_memory

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self.inner.submit(function, *args, **kwargs)


def worker_count(jobs: int | None) -> int:
    """Return ``jobs``, or else the number of cores that this process may use."""
    from joblib import cpu_count  # knows about affinity and container quotas

    return jobs or int(cpu_count())


def one_blas_thread() -> Any:
    """Stop BLAS from starting threads, since units run side by side; also usable as a context."""
    import scipy.linalg  # noqa: F401  # numba calls SciPy's BLAS; only loaded ones get limited

    return threadpool_limits(1)


@contextmanager
def workers(jobs: int | None = None) -> Iterator[Pool]:
    """Yield a pool of threads, for kernels that release the GIL. A failed run does not wait."""
    slots = worker_count(jobs)
    threads = ThreadPoolExecutor(slots, initializer=progress.inheriting())
    with one_blas_thread():
        try:
            yield Pool(threads, slots)
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            raise
        threads.shutdown(cancel_futures=True)
