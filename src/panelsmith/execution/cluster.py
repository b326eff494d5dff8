"""Work units on a Dask cluster. A large array travels to each worker once, not with every unit."""

import io
import pickle
import platform
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import cache, partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from panelsmith.errors import InputError
from panelsmith.parallel import one_blas_thread
from panelsmith.version import __version__

_LARGE = 500_000  # bytes
_PATIENCE = 5  # seconds
_WITHOUT_WORKERS = 3  # times the patience; a nanny restarts its worker well within that
_RESUME = "Start it again and repeat the command, which takes up where it stopped."


class Cluster(Executor):
    """An executor on Dask. Large arrays become tasks, so that those of a killed worker return."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._address = client.scheduler.address
        self._units = client.get_executor(pure=False, retries=1)
        self.slots = max(sum(client.nthreads().values()), 1)
        self._shared: dict[int, Any] = {}
        self._lost: Future[None] = Future()
        self._waiting: set[Future[Any]] = set()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Send a unit of work to the cluster; its large arrays are sent only once."""
        unit, arrays = pack((function, args, kwargs))
        future: Future[Any] = Future()
        self._waiting.add(future)
        try:
            running = self._units.submit(_run, __version__, unit, *map(self._share, arrays))
        except Exception:  # Dask has no one type for a client that has lost its scheduler
            if self._client.status == "running":
                raise
            self._give_up(self._no_scheduler)
        else:
            running.add_done_callback(partial(self._finish, future))
        if self._lost.done():
            self._lost.result()
        return future

    def watch(self, finished: threading.Event) -> None:
        """Fail the units once the scheduler or all workers are gone; Dask would wait for ever."""
        last_seen = time.monotonic()
        while not finished.wait(_PATIENCE / 10):
            try:
                workers = self._client.sync(self._client.scheduler.ncores, callback_timeout=60)
            except (OSError, AttributeError, RuntimeError, CancelledError):  # closing, or closed
                return self._give_up(self._no_scheduler)
            if workers:
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _WITHOUT_WORKERS * _PATIENCE:
                return self._give_up(f"The last worker of {self._address} was lost. {_RESUME}")
        return None

    @property
    def _no_scheduler(self) -> str:
        return f"The scheduler at {self._address} was lost. {_RESUME}"

    def _finish(self, future: Future[Any], running: Future[Any]) -> None:
        """Pass on a unit's result; a lost scheduler or dying workers fail every unit."""
        from distributed import KilledWorker

        if running.cancelled() or isinstance(running.exception(), CancelledError | ConnectionError):
            self._give_up(self._no_scheduler)
        elif isinstance(running.exception(), KilledWorker):
            self._give_up(f"Workers of {self._address} keep dying; they may need more memory.")
        with suppress(InvalidStateError, CancelledError):  # it has been given up
            if error := running.exception():
                future.set_exception(error)
            else:
                future.set_result(running.result())
        self._waiting.discard(future)

    def _give_up(self, message: str) -> None:
        for future in [self._lost, *self._waiting.copy()]:
            with suppress(InvalidStateError):  # it has ended meanwhile
                future.set_exception(InputError(message))

    def _share(self, array: Any) -> Any:
        """Send an array to the cluster once, for as long as it lives here."""
        if id(array) not in self._shared:
            # Pickled apart, since a task would keep the array alive, and Dask would inspect it.
            self._shared[id(array)] = self._client.submit(
                pickle.loads, pickle.dumps(array), pure=False
            )
            weakref.finalize(array, self._shared.pop, id(array), None)
        return self._shared[id(array)]


def pack(unit: Any) -> tuple[bytes, list[Any]]:
    """Pickle a unit without its large arrays; return the pickle and those arrays."""
    import cloudpickle
    from numba.extending import is_jitted

    file = io.BytesIO()
    arrays = []

    class Packer(cloudpickle.Pickler):
        def persistent_id(self, value: Any) -> int | str | None:
            if is_jitted(value) and value.__module__.startswith("panelsmith."):
                # By name, or each worker would compile it again on every run.
                return f"{value.__module__}:{value.__name__}"
            if type(value) is not np.ndarray or value.nbytes < _LARGE:
                return None
            arrays.append(value)
            return len(arrays) - 1

    Packer(file).dump(unit)
    return file.getvalue(), arrays


def unpack(packed: bytes, arrays: Sequence[Any]) -> Any:
    """Restore what ``pack`` made, with its arrays."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, key: int | str) -> Any:
            if isinstance(key, str):
                return resolve_name(key)
            return np.require(arrays[key], requirements="W")

    return Unpacker(io.BytesIO(packed)).load()


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """Connect to a scheduler whose workers have this version of panelsmith."""
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install ".[cluster]" in the clone.') from None
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            client = Client(address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from None
        with client:
            _check_workers(client, address)
            cluster = Cluster(client)
            finished = threading.Event()
            threading.Thread(target=cluster.watch, args=[finished], daemon=True).start()
            try:
                yield cluster
            finally:
                finished.set()


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=6 * _PATIENCE)
    except TimeoutError:
        raise InputError(f"The scheduler has no workers; start `dask worker {address}`.") from None

    def version() -> str:  # defined here, so that it travels by value to a worker that lacks us
        return str(__import__("panelsmith").__version__)

    for worker, found in client.run(version, on_error="return").items():
        if found != __version__:
            has = f"panelsmith {found}" if isinstance(found, str) else "no panelsmith"
            raise InputError(
                f"The worker {worker} has {has}; install {__version__} on every worker."
            )


def _run(version: str, unit: bytes, *arrays: Any) -> Any:
    """Run a packed unit on a worker."""
    if version != __version__:  # a worker that joined later
        raise InputError(
            f"A worker has panelsmith {__version__}; install {version} on every worker."
        )
    _prepare_worker()
    function, args, kwargs = unpack(unit, arrays)
    try:
        return function(*args, **kwargs)
    except FileNotFoundError as error:
        raise InputError(
            f"The worker on {platform.node()} cannot see {error.filename}. Put the data on a "
            "path that all workers share, or give a --memory that holds it."
        ) from None


_prepare_worker = cache(one_blas_thread)
