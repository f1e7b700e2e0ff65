"""The loop of a fetch: ask the server, and then take a value, load it, or wait."""

import random
import time
from collections.abc import Coroutine, Iterable
from contextlib import AbstractContextManager
from typing import Any

from ._core import Core
from ._errors import CorralError, CycleError, OriginDownError, WaitTimeoutError, log
from ._link import Command, cannot_store, is_unreachable
from ._load import Load, Request, unlock
from ._runtime import Runtime
from ._scope import current_scope
from ._settings import spell
from ._sharing import Flight, Slots, tick

_PARK_TIME = 1.0


class Fetch:
    """One call, for one key or several."""

    def __init__(self, core: Core, runtime: Runtime, request: Request) -> None:
        self._core = core
        self._runtime = runtime
        self._request = request
        self._arrived = tick()
        self._pause = 0.01
        self._missing = dict(request.names)
        self._found: dict[str, Any] = {}
        self._scope = current_scope()
        self._outer = self._scope.loading if self._scope else None
        # With one id, the keys take one place in a guard's budget. A question that is sent
        # again also gets the same tokens, and does not wait for its own locks.
        self._id = core.new_call_id()

    async def run(self) -> dict[str, Any]:
        """Return the values by stored key, without the keys that have no row."""
        if self._scope:
            if key := self._scope.loading.find_cycle(self._core, self._missing):
                raise CycleError(f"the value of {key!r} depends on itself")
            # A row that a filter rules out has no marker that could carry these.
            self._scope.basis.add(self._request.tags())
        deadline = time.monotonic() + self._core.settings.wait_timeout
        replies = None
        while self._missing:
            keys = list(self._missing)
            replies = replies or await self._runtime.send(self._questions(keys), insist=False)
            busy, unreachable = await self._act(keys, replies)
            replies = None
            if (busy or unreachable) and time.monotonic() > deadline:
                raise WaitTimeoutError(f"gave up waiting for {(busy or unreachable)[0]!r} to be loaded")
            if unreachable:
                await self._fall_back(unreachable)
            elif busy:
                replies = await self._wait(busy[0])
        return self._found

    def _questions(self, keys: list[str]) -> list[Command]:
        options: tuple[str | bytes, ...] = (b"LOCK", self._core.lock_time, b"ID", self._id)
        if self._outer:
            options += (b"FRESH", b"WITHTAGS", *self._outer.inside(self._core))
        elif self._request.policy.fresh:
            options += (b"FRESH",)
        return [(b"GETORLOCK", key, *options) for key in keys]

    async def _act(self, keys: list[str], replies: list[Any]) -> tuple[list[str], list[str]]:
        """Do what the replies call for. Return the keys to wait for, and those that the server cannot serve.

        Granted keys are filled before any waiting. Two batches that waited first, each holding what
        the other needs, would stall until their locks ran out.
        """
        busy: list[str] = []
        unreachable: list[str] = []
        tokens: dict[str, bytes] = {}
        garbage: dict[str, bytes] = {}
        refusal = None
        for key, reply in zip(keys, replies, strict=True):
            if not isinstance(reply, Exception):
                status, data, token, *tags = reply
                if token is not None:
                    tokens[key] = token
                if status == b"RETRY":
                    busy.append(key)
                elif status != b"LOAD" and not self._take(key, data, [tag.decode() for tag in tags]):
                    garbage[key] = data
            elif cannot_store(reply):
                unreachable.append(key)
            elif str(reply).startswith("OVERLOADED"):
                busy.append(key)
            else:
                refusal = refusal or _explain(reply)
        if refusal:
            await unlock(self._runtime, tokens)
            raise refusal
        if garbage:
            await unlock(self._runtime, {key: tokens.pop(key) for key in garbage if key in tokens})
            unreachable += await self._discard(garbage)
        if not tokens:
            return busy, unreachable
        if any(key in self._missing for key in tokens):
            await self._load_granted(tokens)  # keys that only need a refresh ride along
        else:
            await self._refresh(tokens)
        return [], unreachable  # the busy keys may have been filled meanwhile

    def _take(self, key: str, data: bytes | None, tags: Iterable[str], *, proven: bool = True) -> bool:
        """Keep a key's value or its absence, unless the value cannot be decoded."""
        if data is not None:
            try:
                self._found[key] = self._core.settings.serializer.loads(data)
            except Exception as error:
                log.warning("the value of %r cannot be decoded (%s), and is a miss", key, type(error).__name__)
                return False
        del self._missing[key]
        if self._scope:
            self._scope.basis.add(tags, proven=proven)
        return True

    async def _discard(self, garbage: dict[str, bytes]) -> list[str]:
        """Delete values that cannot be decoded, and return the keys for which the server is unreachable.

        A plain DEL from the rest of a herd would void the load that replaces the value.
        """
        replies = await self._runtime.send([("DELIFEQ", *item) for item in garbage.items()])
        for reply in replies:
            if isinstance(reply, Exception) and not is_unreachable(reply):
                raise _explain(reply)
        return [key for key, reply in zip(garbage, replies, strict=True) if is_unreachable(reply)]

    async def _load_granted(self, tokens: dict[str, bytes]) -> None:
        flights = self._core.flights.start(self._outer, tokens, take_over=True)
        await self._detach(self._load(flights, tokens))

    async def _detach(self, work: Coroutine[Any, Any, None]) -> None:
        await (self._runtime.detach(work) if self._request.background else work)

    async def _load(self, flights: dict[str, Flight], tokens: dict[str, bytes]) -> None:
        load = Load(self._core, self._request, self._outer, flights, tokens)
        try:
            values = await load.run(self._runtime)
        finally:
            if not tokens:
                self._report_to_breaker(load)
            if self._scope:  # even after an exception, which the outer loader may turn into a value
                self._scope.basis.add(tag for key in flights for tag in load.basis(key)[0])
        for key in flights:
            self._missing.pop(key, None)
            self._found.pop(key, None)
            if self._scope:
                self._scope.basis.add((), proven=key in load.outcomes and load.outcomes[key].proven)
        self._found.update(values)

    def _report_to_breaker(self, load: Load) -> None:
        if any(outcome.failure for outcome in load.outcomes.values()):
            self._core.origin.fail()
        else:
            self._core.origin.succeed()

    async def _refresh(self, tokens: dict[str, bytes]) -> None:
        """Reload keys whose old values this caller has already got."""
        if not self._request.background:
            try:
                await self._load_granted(tokens)
            except Exception as error:
                if self._core.settings.is_ordinary(error) or not self._request.may_hide_failure():
                    raise
                log.warning("a refresh failed, so the old value is served", exc_info=True)
        elif self._core.refreshes.try_take():
            surroundings = self._request.surroundings()
            self._runtime.spawn(lambda beside: self._refresh_beside(beside, tokens, surroundings))
        else:
            # Without the limit, one loop over stale keys would start a query for each.
            await unlock(self._runtime, tokens)

    async def _refresh_beside(
        self, runtime: Runtime, tokens: dict[str, bytes], surroundings: AbstractContextManager[None]
    ) -> None:
        try:
            with surroundings:
                flights = self._core.flights.start(None, tokens, take_over=True)
                await Load(self._core, self._request, None, flights, tokens).run(runtime)
        except Exception:
            log.warning("a background refresh failed", exc_info=True)
        finally:
            self._core.refreshes.release()

    async def _wait(self, key: str) -> list[Any] | None:
        """Wait for another caller's load. Return the server's reply, if that answers the whole fetch.

        One caller of the key in this process waits at the server, and the others wait for that one.
        """
        flights = self._core.flights.start(self._outer, [key])
        if not flights:
            await self._follow(key)
            return None
        try:
            resume = time.monotonic() + self._next_pause()
            reply = await self._park(key)
            if isinstance(reply, list) and reply[0] != b"RETRY":
                # A batch asks again for all its keys. Its id keeps any token that this reply has granted.
                return [reply] if len(self._missing) == 1 else None
            if not str(reply).startswith("ORIGINDOWN"):
                await self._runtime.sleep(max(0, resume - time.monotonic()))
            return None
        finally:
            self._core.flights.land(self._outer, flights, {})

    async def _park(self, key: str) -> Any:
        if not self._core.parked.try_take():
            return None
        try:
            question = (*self._questions([key])[0], "WAIT", spell(_PARK_TIME))
            [reply] = await self._runtime.send([question], patience=_PARK_TIME)
            return reply
        finally:
            self._core.parked.release()

    async def _follow(self, key: str) -> None:
        """Wait a while for the caller in this process who is working on the key, and share what it loads."""
        flight = self._core.flights.find(self._outer, key)
        if flight is None:
            return
        await self._runtime.wait(flight, _PARK_TIME)
        outcome = flight.result() if flight.done() else None
        if outcome is None or outcome.as_of < self._arrived:
            return
        if outcome.failure:
            raise OriginDownError(f"a load has just failed: {outcome.failure}")
        self._take(key, outcome.data, outcome.tags, proven=outcome.proven)

    async def _fall_back(self, keys: list[str]) -> None:
        """Load without the server. A caller who gets no place asks it again, so the queue drains once it is back."""
        flights = self._core.flights.start(self._outer, keys)
        if not flights:
            await self._follow(keys[0])
            return
        place = None
        try:
            place = await self._find_place()
        finally:
            if place is None:
                self._core.flights.land(self._outer, flights, {})
        if place:
            await self._detach(self._load_in_place(flights, place))

    async def _find_place(self) -> Slots | None:
        fallbacks = self._core.fallbacks
        if fallbacks.try_take():
            return fallbacks
        # Otherwise pages could take all the places, and then wait for ever for their parts.
        if self._outer and self._outer.place.try_take():
            return self._outer.place
        turn = fallbacks.join_queue()
        try:
            await self._runtime.wait(turn, _PARK_TIME if self._outer is None else self._next_pause())
        finally:
            fallbacks.leave_queue(turn)
        return fallbacks if fallbacks.try_take() else None

    async def _load_in_place(self, flights: dict[str, Flight], place: Slots) -> None:
        try:
            # A part is always let through: its page may be the one probe.
            if not (self._outer or self._core.origin.allow()):
                self._core.flights.land(self._outer, flights, {})
                raise OriginDownError("Corral is unreachable, and the last loads have failed")
            await self._load(flights, {})
        finally:
            place.release()

    def _next_pause(self) -> float:
        """Grow from 20 to 200 ms, less a random share that spreads a herd out."""
        self._pause = min(2 * self._pause, 0.2)
        return self._pause * random.uniform(0.75, 1)


def _explain(error: Exception) -> Exception:
    text = str(error)
    if text.startswith("ORIGINDOWN"):
        return OriginDownError("a load has just failed:" + text.removeprefix("ORIGINDOWN"))
    if text.startswith(("unknown command", "syntax error")) or "needs rules" in text:
        return CorralError(f"the server must be Corral 0.2.0 or later, on every node. It says: {text}")
    return error
