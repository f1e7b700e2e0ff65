"""What the callers in one process share. All of it is safe on any thread and any event loop."""

import itertools
import threading
import time
from collections.abc import Hashable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

tick = itertools.count().__next__
"""Return a number that is larger than all before it, to put this process's events in order."""


def new_signal() -> Future[Any]:
    """Return a future that no waiter can cancel for the others."""
    signal: Future[Any] = Future()
    signal.set_running_or_notify_cancel()
    return signal


@dataclass(slots=True)
class Outcome:
    """What a load has given for one key.

    A caller who came after `as_of` may just have changed the row and deleted the key, and must not
    take it. That is the tick before the load, or the one before the fill if the server accepted that.
    """

    as_of: int
    data: bytes | None = None  # None if there is no such row
    tags: frozenset[str] = frozenset()
    proven: bool = False  # the server has accepted its fill, and those of all its parts
    failure: str | None = None  # the name of the loader's exception


Flight = Future[Outcome | None]


class Flights:
    """Lets one caller work on a key, by loading it or waiting at the server, while the others wait here."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._flights: dict[tuple[Hashable, str], Flight] = {}

    def find(self, group: Hashable, key: str) -> Flight | None:
        return self._flights.get((group, key))

    def start(self, group: Hashable, keys: Iterable[str], *, take_over: bool = False) -> dict[str, Flight]:
        """Start a flight for each key that has none, or for all. The caller must land them."""
        with self._lock:
            started = {key: new_signal() for key in keys if take_over or (group, key) not in self._flights}
            self._flights.update(((group, key), flight) for key, flight in started.items())
        return started

    def land(self, group: Hashable, flights: dict[str, Flight], outcomes: dict[str, Outcome]) -> None:
        """Wake those who wait. Without an outcome for their key, they ask the server again."""
        with self._lock:
            for key, flight in flights.items():
                if self._flights.get((group, key)) is flight:
                    del self._flights[group, key]
                if not flight.done():
                    flight.set_result(outcomes.get(key))


class Slots:
    """A semaphore for which threads and tasks can both wait."""

    def __init__(self, count: int) -> None:
        self._lock = threading.Lock()
        self._free = count
        self._queue: dict[Future[None], None] = {}

    def try_take(self) -> bool:
        with self._lock:
            if self._free == 0:
                return False
            self._free -= 1
            return True

    def release(self) -> None:
        with self._lock:
            self._free += 1
            if self._queue:
                first = next(iter(self._queue))
                del self._queue[first]
                first.set_result(None)

    def join_queue(self) -> Future[None]:
        """Return a signal for when it is worth trying again. Hand it to `leave_queue` afterwards."""
        turn = new_signal()
        with self._lock:
            if self._free:
                turn.set_result(None)
            else:
                self._queue[turn] = None
        return turn

    def leave_queue(self, turn: Future[None]) -> None:
        with self._lock:
            self._queue.pop(turn, None)


class Breaker:
    """Opens after five failures in a row. It then lets one probe through, a second after each failure."""

    _THRESHOLD = 5

    def __init__(self, probe_time: float) -> None:
        self._lock = threading.Lock()
        self._probe_time = probe_time
        self._failures = 0
        self._next_probe = 0.0

    def allow(self) -> bool:
        if self._failures < self._THRESHOLD:
            return True
        with self._lock:
            if time.monotonic() < self._next_probe:
                return False
            self._next_probe = time.monotonic() + self._probe_time
            return True

    def succeed(self) -> bool:
        """Record a success, and tell whether it ends a run of failures."""
        had_failed = self._failures > 0
        self._failures = 0
        return had_failed

    def fail(self) -> bool:
        """Record a failure, and tell whether it begins a run of them."""
        with self._lock:
            self._failures += 1
            self._next_probe = time.monotonic() + 1
            return self._failures == 1
