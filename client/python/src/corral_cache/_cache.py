"""The caches for threads and for asyncio."""

import functools
import inspect
import re
import string
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from typing import Any, Generic, ParamSpec, Self, TypedDict, TypeVar, Unpack, cast

from ._core import Core, PerProcess
from ._errors import NotFoundError
from ._fetch import Fetch
from ._link import Command, Link
from ._load import Request
from ._runtime import Runtime, Tasks, Threads, run_blocking
from ._settings import Duration, Policy, Serializer, Settings, several
from ._wire import AsyncLink, BlockingLink
from ._writes import Done, Writes, write

T = TypeVar("T")
P = ParamSpec("P")
R = TypeVar("R", bound=Runtime)


class Keeping(TypedDict, total=False):
    """The options of a fetch."""

    stale: Duration | None
    """Serve the value for this long past its ttl, while it is reloaded. Default: the guard's STALE."""
    jitter: Duration | None
    """Add a random share of this to the ttl. Default: the guard's JITTER."""
    tags: Iterable[str]
    """What this call loads carries these tags."""
    fresh: bool
    """Wait for a load rather than take a stale value."""


class _Base(Writes[Done], Generic[Done, R]):
    _link_class: type[Link]
    _runtime_class: type[R]

    def __init__(
        self,
        url: str | Sequence[str] = "redis://127.0.0.1:6379",
        *,
        prefix: str = "",
        sentinel: str | None = Settings.sentinel,
        serializer: Serializer = Settings.serializer,
        ordinary: Iterable[type[Exception]] = Settings.ordinary,
        background: bool = Settings.background,
        load_timeout: float = Settings.load_timeout,
        wait_timeout: float = Settings.wait_timeout,
        lock_time: float = Settings.lock_time,
        reply_timeout: float = Settings.reply_timeout,
        max_refreshes: int = Settings.max_refreshes,
        max_fallbacks: int = Settings.max_fallbacks,
        **connection: Any,
    ) -> None:
        """Make a cache on one node or several, or on their Sentinels if `sentinel` names the master.

        Other keywords go to redis-py, such as `password` and `ssl_ca_certs`. The server need not be up yet.
        """
        urls = [url] if isinstance(url, str) else list(url)
        settings = Settings(
            sentinel=sentinel,
            serializer=serializer,
            ordinary=tuple(ordinary),
            background=background,
            load_timeout=load_timeout,
            wait_timeout=wait_timeout,
            lock_time=lock_time,
            reply_timeout=reply_timeout,
            max_refreshes=max_refreshes,
            max_fallbacks=max_fallbacks,
        )
        new_link = functools.partial(self._link_class, urls, settings, connection)
        new_runtime = self._runtime_class
        self._prefix = prefix
        self._state = PerProcess(lambda: (Core(settings), new_runtime(new_link())))

    @property
    def _runtime(self) -> R:
        return self._state.get()[1]

    async def _fetch(self, key: str, load: Callable[[], Any], policy: Policy) -> Any:
        core, runtime = self._state.get()
        stored = self._prefix + key
        request = Request({stored: key}, lambda _: load(), policy, self._prefix, background=core.settings.background)
        found = await Fetch(core, runtime, request).run()
        if not found:
            raise NotFoundError(key)
        return found[stored]

    async def _fetch_many(
        self, keys: Iterable[str], load: Callable[[list[str]], Any], policy: Policy
    ) -> dict[str, Any]:
        core, runtime = self._state.get()
        names = {self._prefix + key: key for key in several("keys", keys)}
        request = Request(names, load, policy, self._prefix, batch=True, background=core.settings.background)
        return request.by_name(await Fetch(core, runtime, request).run())


class Cache(_Base[None, Threads]):
    """Reads through Corral, for any number of threads. A process needs only one, and may fork after making it."""

    _link_class = BlockingLink
    _runtime_class = Threads

    def fetch(self, key: str, load: Callable[[], T], *, ttl: Duration, **keeping: Unpack[Keeping]) -> T:
        """Return the key's value. If it must be loaded, one caller among all processes runs its `load`.

        `load` raises `NotFoundError` if there is no such row. A refresh runs it on another thread, after
        this call has returned, unless the cache was made with `background=False`.
        """
        return cast(T, run_blocking(self._fetch(key, load, Policy(ttl, **keeping))))

    def fetch_many(
        self,
        keys: Iterable[str],
        load: Callable[[list[str]], Mapping[str, T]],
        *,
        ttl: Duration,
        **keeping: Unpack[Keeping],
    ) -> dict[str, T]:
        """Fetch several keys. `load` gets those that are this caller's to load, and leaves out missing rows."""
        return run_blocking(self._fetch_many(keys, load, Policy(ttl, **keeping)))

    def cached(
        self, key: str, *, ttl: Duration, **keeping: Unpack[Keeping]
    ) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """Decorate a function as a loader. The key and the tags name its arguments, as in "product:{id}"."""

        def decorate(function: Callable[P, T]) -> Callable[P, T]:
            if inspect.iscoroutinefunction(function):
                raise TypeError(f"{function.__name__} is async, so it needs an AsyncCache")
            prepare = _preparer(function, key, ttl, keeping)

            @functools.wraps(function)
            def fetch(*args: P.args, **kwargs: P.kwargs) -> T:
                return cast(T, run_blocking(self._fetch(*prepare(*args, **kwargs))))

            return fetch

        return decorate

    def _write(self, commands: Sequence[Command], patience: float = 0) -> None:
        run_blocking(write(self._runtime, commands, patience))

    def close(self) -> None:
        """Close the connections."""
        run_blocking(self._runtime.link.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncCache(_Base[Coroutine[Any, Any, None], Tasks]):
    """Is `Cache` for one event loop. A load goes on for the other callers if its own is cancelled."""

    _link_class = AsyncLink
    _runtime_class = Tasks

    async def fetch(
        self, key: str, load: Callable[[], Awaitable[T]], *, ttl: Duration, **keeping: Unpack[Keeping]
    ) -> T:
        """See `Cache.fetch`."""
        return cast(T, await self._fetch(key, load, Policy(ttl, **keeping)))

    async def fetch_many(
        self,
        keys: Iterable[str],
        load: Callable[[list[str]], Awaitable[Mapping[str, T]]],
        *,
        ttl: Duration,
        **keeping: Unpack[Keeping],
    ) -> dict[str, T]:
        """See `Cache.fetch_many`."""
        return await self._fetch_many(keys, load, Policy(ttl, **keeping))

    def cached(
        self, key: str, *, ttl: Duration, **keeping: Unpack[Keeping]
    ) -> Callable[[Callable[P, Awaitable[T]]], Callable[P, Coroutine[Any, Any, T]]]:
        """See `Cache.cached`."""

        def decorate(function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
            prepare = _preparer(function, key, ttl, keeping)

            @functools.wraps(function)
            async def fetch(*args: P.args, **kwargs: P.kwargs) -> T:
                return cast(T, await self._fetch(*prepare(*args, **kwargs)))

            return fetch

        return decorate

    def _write(self, commands: Sequence[Command], patience: float = 0) -> Coroutine[Any, Any, None]:
        return write(self._runtime, commands, patience)

    async def aclose(self) -> None:
        """Cancel the running loads, give their locks back, and close the connections."""
        await self._runtime.cancel_all()
        await self._runtime.link.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _preparer(
    function: Callable[..., Any], key: str, ttl: Duration, keeping: Keeping
) -> Callable[..., tuple[str, Callable[[], Any], Policy]]:
    """Return what turns the arguments of a decorated function into those of a fetch."""
    signature = inspect.signature(function)
    base = Policy(ttl, **keeping)
    for template in (key, *base.tags):
        for _, field, _, _ in string.Formatter().parse(template):
            if field is not None and re.split(r"[.\[]", field)[0] not in signature.parameters:
                raise ValueError(f"{template!r} names {{{field}}}, which is not an argument of the function")

    def prepare(*args: Any, **kwargs: Any) -> tuple[str, Callable[[], Any], Policy]:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        tags = [tag.format_map(bound.arguments) for tag in base.tags]
        policy = Policy(base.ttl, base.stale, base.jitter, tags, base.fresh)
        return key.format_map(bound.arguments), functools.partial(function, *args, **kwargs), policy

    return prepare
