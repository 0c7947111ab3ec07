"""Talks to a Dask scheduler. Every wait is watched, and whatever goes wrong is put in one line."""

import contextlib
import inspect
import logging
import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from typing import Any, NamedTuple

from deduce.cluster import envoy
from deduce.errors import DeduceError
from deduce.support.extras import require_dask

# In seconds:
_BETWEEN_CHECKS = 0.5
_COURTESY = 2.0  # for a request that the run can do without
_LONG_WAIT = 120.0  # for one batch, after which the user is told

_ENVOY_SOURCE = inspect.getsource(envoy)
_log = logging.getLogger("deduce")


class Pending(NamedTuple):
    """A batch under way."""

    result: Callable[[], bytes]


class Connection:
    """All that it leaves on the scheduler is tasks, which Dask forgets when their client goes, however it goes."""

    def __init__(self, address: str, timeout: float, patience: float) -> None:
        self._dask, self._address, self._timeout, self._patience = require_dask(), address, timeout, patience
        if not isinstance(address, str) or not address.strip():  # Dask would start a cluster of its own
            raise DeduceError("a cluster's address is that of its scheduler, such as tcp://127.0.0.1:8786")
        for name, seconds in ("timeout", timeout), ("wait", patience):
            if type(seconds) not in (int, float) or not 0 <= seconds < math.inf:
                raise DeduceError(f"a cluster's {name} must be a number of seconds, 0 or more, not {seconds!r}")
        self._versions = envoy.versions()
        self._longest_silence = 2 * timeout  # of a worker, whose own work can delay its heartbeat
        self._silent: set[str] = set()  # the workers that the user has been told of
        # A client that fails to start must still be closed, or it hangs the program's exit.
        self._client = self._dask.Client.__new__(self._dask.Client)
        try:
            self._connect()
            self._check_versions()
        except BaseException:
            self.close()
            raise

    def _connect(self) -> None:
        starting = _in_background(self._client.__init__, self._address, timeout=self._timeout, set_as_default=False)
        try:
            starting.result(self._timeout + _COURTESY)  # Dask's timeout does not cover all its steps
        except Exception as error:  # each of Dask's transports has its own
            cause = str(error) or f"it has not answered for {self._timeout:g} s"
            raise DeduceError(f"cannot reach a Dask scheduler at {self._address}: {cause}") from error

    def _check_versions(self) -> None:
        """Asks first by Dask's own request, which holds no code. `Client.get_versions` would wait for every worker."""
        scheduler = f"the scheduler at {self._address}"
        packages = self._ask(self._client.sync, self._client.scheduler.versions)["packages"]
        python = ".".join(packages["python"].split(".")[:2])
        self._require_ours(scheduler, {"Python": python, "Dask": packages["distributed"]})
        self._require_ours(scheduler, self._ask(self._client.run_on_scheduler, *_as_text(envoy.versions)))
        asking = _in_background(self._client.run, *_as_text(envoy.versions), on_error="ignore")
        if wait([asking], _COURTESY).done:  # a worker is checked with each batch too
            with self._explained():
                for worker, versions in asking.result().items():
                    self._require_ours(f"the worker at {worker}", versions)

    def _require_ours(self, who: str, versions: envoy.Versions) -> None:
        for name, version in versions.items():
            if version != (ours := self._versions[name]):
                has = f"no {name}" if version is None else f"another version of {name}, {version}"
                raise DeduceError(f"{who} has {has}; install this one there, {ours}, and start it again")

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.close(timeout=_COURTESY)
        self._client.status = "closed"  # or else Dask tries again at exit, and waits much longer

    def threads(self) -> int:
        return sum(self._ask(self._client.nthreads).values())

    def share(self, content: bytes) -> Any:
        """Returns a handle on bytes that Dask takes to each worker that needs them, also to one that joins later."""
        with self._explained():
            return self._client.submit(bytes, content, key=f"deduce-shipment-{uuid.uuid4().hex}")

    def submit(self, run: str, shipment: Any, batch: bytes) -> Pending:
        with self._explained():
            future = self._client.submit(
                *_as_text(envoy.run_batch, self._versions, run, shipment, batch), key=f"deduce-batch-{uuid.uuid4().hex}"
            )
        return Pending(lambda: self._result(future))

    def release(self, run: str, shipment: Any) -> None:
        """Tells the workers that a run is over. One that does not hear it lets the parser go a little later."""
        if self._client.status == "running":
            shipment.release()
            wait([_in_background(self._client.run, *_as_text(envoy.release, self._versions, run))], _COURTESY)

    def _result(self, future: Any) -> bytes:
        arriving, began = _in_background(future.result), time.monotonic()
        alone_since, is_told = None, False
        while not wait([arriving], _BETWEEN_CHECKS).done:
            if self._has_workers():
                alone_since = None
            elif alone_since is None:
                alone_since = time.monotonic()
                message = "note: the cluster at %s has no workers; waiting for one, for up to %g s"
                _log.warning(message, self._address, self._patience)
            elif time.monotonic() - alone_since > self._patience:
                cause = f"has had no workers for {self._patience:g} s; start one, or raise --cluster-wait"
                raise DeduceError(f"the cluster at {self._address} {cause}")
            if not is_told and (is_told := time.monotonic() - began > _LONG_WAIT):
                _log.warning("note: a batch has taken %g s so far; the cluster is busy, or a sentence hard", _LONG_WAIT)
        with self._explained():
            worker, versions, packed = arriving.result()
        self._require_ours(f"the worker at {worker}", versions)
        return bytes(packed)

    def _has_workers(self) -> bool:
        """Tells whether any worker still answers, and names those that have stopped."""

        def seconds_since_heard(dask_scheduler: Any) -> dict[str, float]:
            """It is nested, so that Dask sends its code. The scheduler is known to have the same Python."""
            return {address: time.time() - worker.last_seen for address, worker in dask_scheduler.workers.items()}

        silences = self._ask(self._client.run_on_scheduler, seconds_since_heard)
        silent = {worker for worker, seconds in silences.items() if seconds > self._longest_silence}
        for worker in sorted(silent - self._silent):
            _log.warning("note: the worker at %s does not answer; Dask moves its batches after its worker-ttl", worker)
        self._silent |= silent
        return len(silences) > len(silent)

    def _ask(self, request: Callable[..., Any], *arguments: Any) -> Any:
        asking = _in_background(request, *arguments)
        if not wait([asking], self._timeout).done:
            raise DeduceError(f"the Dask scheduler at {self._address} has not answered for {self._timeout:g} s")
        with self._explained():
            return asking.result()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._dask.KilledWorker as error:
            message = "one batch of sentences killed each worker that tried it; lower --max-items, or add memory"
            raise DeduceError(message) from error
        except ImportError as error:
            raise DeduceError(f"a worker lacks a module that this run uses: {error}") from error
        except DeduceError:
            raise
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise DeduceError(f"lost the Dask scheduler at {self._address}") from error


def _as_text(function: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
    """Returns a function and arguments for Dask, which call a function of the envoy from its source.

    Dask would send bytecode, which crashes another Python, and a worker may join after the versions were compared.
    """
    call = f"exec(source, scope) or scope['{function.__name__}'](*arguments)"
    return eval, call, {"source": _ENVOY_SOURCE, "scope": {}, "arguments": list(arguments)}


def _in_background(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Future[Any]:
    """Calls on a daemon thread, which can be left behind. A pool's threads would hold up the program's exit."""
    outcome: Future[Any] = Future()

    def call() -> None:
        try:
            outcome.set_result(function(*arguments, **keywords))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return outcome
