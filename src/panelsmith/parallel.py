"""The pool that work units run on."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from panelsmith import progress
from panelsmith.errors import InputError


def worker_count(jobs: int | None) -> int:
    """``jobs``, or every core that this process may use."""
    from joblib import cpu_count  # knows about affinity and container quotas

    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}; leave it out to use every core.")
    return jobs or int(cpu_count())


@contextmanager
def workers(jobs: int | None = None) -> Iterator[Executor]:
    """Threads for GIL-free kernels, with BLAS held to one thread so that they do not compete."""
    import scipy.linalg  # noqa: F401  # numba calls SciPy's BLAS; only loaded ones get limited

    pool = ThreadPoolExecutor(worker_count(jobs), initializer=progress.inheriting())
    with threadpool_limits(1):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
