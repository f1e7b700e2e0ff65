"""One call of a loader: holds its locks, fills its keys, and tells those who wait in this process."""

import functools
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from ._core import Core
from ._errors import NotFoundError, log
from ._link import Command
from ._runtime import Runtime
from ._scope import Loading, Scope
from ._settings import Policy
from ._sharing import Flight, Outcome, new_signal, tick


@dataclass(slots=True)
class Request:
    """What a caller wants. `names` gives the caller's own name for each stored key."""

    names: Mapping[str, Any]
    load: Callable[[list[Any]], Any]
    policy: Policy
    tag_prefix: str  # a user whose rights end at a prefix may only use the tags under it
    batch: bool = False  # `load` returns a mapping by name, and not the one value
    background: bool = False  # `load` may run after its caller has gone
    may_hide_failure: Callable[[], bool] = lambda: True  # a failed refresh may give the old value
    # Is called on the caller's thread. What it returns is entered on the thread of a background refresh.
    surroundings: Callable[[], AbstractContextManager[None]] = nullcontext

    def tags(self) -> list[str]:
        return [self.tag_prefix + tag for tag in self.policy.tags]

    def by_name(self, found: Mapping[str, Any]) -> dict[Any, Any]:
        """Put values under the caller's names, in the caller's order."""
        return {name: found[key] for key, name in self.names.items() if key in found}


class Load:
    """Loads the keys of `flights`. They have no `tokens` if the server is unreachable."""

    def __init__(
        self,
        core: Core,
        request: Request,
        outer: Loading | None,
        flights: dict[str, Flight],
        tokens: dict[str, bytes],
    ) -> None:
        self._core = core
        self._request = request
        self._flights = flights
        self._tokens = tokens
        self._names = {key: request.names[key] for key in flights}
        self._loading = Loading(core, outer, self._names, tokens, request.tag_prefix)
        self._returned = new_signal()
        self.outcomes: dict[str, Outcome] = {}

    async def run(self, runtime: Runtime) -> dict[str, Any]:
        """Return the values that the origin has, by key."""
        began = tick()
        try:
            values = await self._call_loader(runtime)
        except BaseException as error:
            await self._report(runtime, error)
            raise
        else:
            self._encode(values, began)
            await self._fill(runtime)
            return values
        finally:
            self._land(self.outcomes)

    def basis(self, key: str) -> tuple[frozenset[str], bool]:
        """Return the tags of a key's value, and whether all its parts are proven."""
        shared = self._loading.shared
        own = self._loading.own[self._names[key]]
        return frozenset().union(self._request.tags(), shared.tags, own.tags), shared.proven and own.proven

    def _land(self, outcomes: dict[str, Outcome]) -> None:
        self._core.flights.land(self._loading.outer, self._flights, outcomes)

    async def _call_loader(self, runtime: Runtime) -> dict[str, Any]:
        names = self._names
        loader = functools.partial(self._request.load, list(names.values()))
        try:
            runtime.spawn(self._hold)
            with Scope(self._loading, self._loading.shared).entered():
                loaded = await runtime.call(loader, self._core.settings.load_timeout)
        except NotFoundError:
            if len(names) > 1:
                raise  # to mark them all absent would hide the rows that exist
            return {}
        finally:
            self._loading.ended = True
            self._returned.set_result(None)
        if not self._request.batch:
            return dict.fromkeys(names, loaded)
        if not isinstance(loaded, Mapping):
            raise TypeError(f"the loader of a batch must return a mapping, not {type(loaded).__name__}")
        return {key: loaded[name] for key, name in names.items() if name in loaded}

    async def _hold(self, runtime: Runtime) -> None:
        """Extend the locks while the loader runs, often enough that one miss does no harm.

        A thread cannot be interrupted, so at the load timeout its locks are left to end. Another caller
        then gets a turn, and whichever load ends first fills the key.
        """
        settings = self._core.settings
        deadline = time.monotonic() + settings.load_timeout
        extensions = [("EXTENDLOCK", *grant, self._core.lock_time) for grant in self._tokens.items()]
        while True:
            await runtime.wait(self._returned, settings.lock_time / 3)
            if self._returned.done():
                return
            if time.monotonic() > deadline:
                log.warning("a load has taken over %s s, so other callers may try", settings.load_timeout)
                self._land({})
                return
            await runtime.send(extensions)

    async def _report(self, runtime: Runtime, error: BaseException) -> None:
        """Give the locks back. Others learn only the type of a failure, since its text may hold private data."""
        if isinstance(error, NotFoundError) or self._core.settings.is_ordinary(error):
            await unlock(runtime, self._tokens)
            return
        failure = type(error).__name__
        self.outcomes = dict.fromkeys(self._names, Outcome(tick(), failure=failure))
        await unlock(runtime, self._tokens, "FAILED", failure)

    def _encode(self, values: dict[str, Any], began: int) -> None:
        """Make an outcome for each key, except one whose value the serializer cannot carry."""
        serializer = self._core.settings.serializer
        for key in self._names:
            data = None
            if key in values:
                try:
                    dumped = serializer.dumps(values[key])
                    data = dumped if isinstance(dumped, bytes) else str(dumped).encode()
                    # The loader's caller gets what a hit will give, such as a list for a tuple in JSON.
                    values[key] = serializer.loads(data)
                except Exception:
                    log.exception("the value of %r cannot be serialized, and is not cached", key)
                    continue
            self.outcomes[key] = Outcome(began, data, self.basis(key)[0])

    async def _fill(self, runtime: Runtime) -> None:
        """Hand in what was loaded. No lock is left standing, even if the server cannot take its value.

        A value with an unproven part must not become fresh. Its key is invalidated first, so the server
        keeps it only as stale: readers have an answer, and one of them reloads it.
        """
        keys = [key for key in self._tokens if key in self.outcomes]
        unfilled = dict(self._tokens)
        doubts = await runtime.send([("INVALIDATE", key) for key in keys if not self.basis(key)[1]])
        errors = [reply for reply in doubts if isinstance(reply, Exception)]
        if not errors:
            sent = tick()
            replies = await runtime.send([self._fill_command(key) for key in keys])
            for key, reply in zip(keys, replies, strict=True):
                if isinstance(reply, Exception):
                    errors.append(reply)
                    continue
                del unfilled[key]
                if reply == 1:
                    self.outcomes[key].as_of = sent
                    self.outcomes[key].proven = True
        if errors:
            log.warning("a loaded value was not stored: %s", errors[0])
        if unfilled:
            runtime.spawn(lambda beside: unlock(beside, unfilled))  # the callers have waited long enough

    def _fill_command(self, key: str) -> Command:
        policy = self._request.policy
        outcome = self.outcomes[key]
        tags = [word for tag in sorted(outcome.tags) for word in ("TAG", tag)]
        if outcome.data is None:
            return ("FILLABSENT", key, self._tokens[key], policy.absence(), *tags)
        return ("FILL", key, self._tokens[key], outcome.data, *policy.aging(), *tags)


async def unlock(runtime: Runtime, tokens: Mapping[str, bytes], *outcome: str) -> None:
    """Give locks back. If that fails, they end by themselves."""
    await runtime.send([("UNLOCK", *grant, *outcome) for grant in tokens.items()])
