"""The state of one cache in one process."""

import itertools
import os
import secrets
from collections.abc import Callable
from typing import Generic, TypeVar

from ._link import MAX_PARKED
from ._settings import Settings, spell
from ._sharing import Breaker, Flights, Slots

T = TypeVar("T")


class Core:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.lock_time = spell(settings.lock_time).encode()
        self.flights = Flights()
        self.parked = Slots(MAX_PARKED)
        self.refreshes = Slots(settings.max_refreshes)
        # While the server is unreachable, these two stand in for its budgets and its back-off.
        self.fallbacks = Slots(settings.max_fallbacks)
        self.origin = Breaker(probe_time=1)
        self._name = secrets.token_urlsafe(12).encode()
        self._calls = itertools.count()

    def new_call_id(self) -> bytes:
        return b"%s%x" % (self._name, next(self._calls))


class PerProcess(Generic[T]):
    """Holds a thing that a forked child must make anew.

    The child has none of the threads that would end its parent's loads. And with its parent's call ids
    it would be granted its siblings' locks. uWSGI forks without running Python's hooks, so the process
    id is compared instead.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made = {os.getpid(): make()}

    def get(self) -> T:
        pid = os.getpid()
        if pid not in self._made:
            self._made.setdefault(pid, self._make())
        return self._made[pid]
