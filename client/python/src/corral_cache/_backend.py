"""What the backends for Django's own Redis cache and for django-redis have in common."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, Unpack

import redis
from asgiref.sync import sync_to_async
from django.core import exceptions
from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache
from django.db import connections
from django.http import Http404
from django.utils import timezone, translation
from django.utils.module_loading import import_string

from . import _errors
from ._cache import Keeping
from ._core import Core, PerProcess
from ._fetch import Fetch
from ._link import Command, cannot_store
from ._load import Request
from ._runtime import Runtime, TasksOnAnyLoop, Threads, resolve, run_blocking
from ._scope import current_scope
from ._settings import FOREVER, LONGEST, Policy, Serializer, Settings, several
from ._wire import BlockingLink
from ._writes import tag_commands, write

T = TypeVar("T")

_ORDINARY = (
    Http404,
    exceptions.BadRequest,
    exceptions.ObjectDoesNotExist,
    exceptions.PermissionDenied,
    exceptions.SuspiciousOperation,
    exceptions.ValidationError,
)


class NotFoundError(_errors.NotFoundError, Http404, exceptions.ObjectDoesNotExist):
    """A guard or a marker says that there is no such row. Left uncaught, it is a 404."""


@dataclasses.dataclass
class Connection:
    """How a backend reaches Corral, as it has read from its own kind of settings."""

    urls: Sequence[str]
    options: Mapping[str, Any]
    serializer: Serializer
    sentinel: str | None = None


@dataclasses.dataclass(slots=True)
class _Request(Request):
    stores: bool = True  # a timeout of 0 means that nothing is cached


class Shared:
    """What all of a process's backends for one cache share. Django makes one for each thread or ASGI request."""

    def __init__(self, connection: Connection, corral: Mapping[str, Any]) -> None:
        ordinary = [import_string(kind) if isinstance(kind, str) else kind for kind in corral.get("ordinary", ())]
        defaults = {
            "background": False,
            "sentinel": connection.sentinel,
            "reply_timeout": connection.options.get("socket_timeout") or Settings.reply_timeout,
        }
        fixed = {"serializer": connection.serializer, "ordinary": (*_ORDINARY, *ordinary)}
        try:
            settings = Settings(**{**defaults, **corral, **fixed})
            self.link = BlockingLink(connection.urls, settings, connection.options)
        except (TypeError, ValueError) as error:
            raise exceptions.ImproperlyConfigured(f"CACHES has a bad setting for Corral: {error}") from error
        self.core = Core(settings)
        self.threads = Threads(self.link)
        self.tasks = TasksOnAnyLoop(self.link)


_shared: dict[str, PerProcess[Shared]] = {}


class Protected(BaseCache):
    """Protects `get_or_set`, and adds batches and tags. It goes before the real backend in a class's bases."""

    def __init__(self, server: Any, params: dict[str, Any]) -> None:
        super().__init__(server, params)  # type: ignore[call-arg]
        self._corral = params.get("CORRAL", {})
        self._tag_prefix = f"{self.key_prefix}:" if self.key_prefix else ""
        self._identity = repr((type(self), server, params))

    def _connection(self) -> Connection:
        raise NotImplementedError

    @functools.cached_property
    def _per_process(self) -> PerProcess[Shared]:
        if self._identity not in _shared:
            _shared.setdefault(self._identity, PerProcess(lambda: Shared(self._connection(), self._corral)))
        return _shared[self._identity]

    @property
    def _shared(self) -> Shared:
        return self._per_process.get()

    def get_or_set(
        self,
        key: Any,
        default: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
        **keeping: Unpack[Keeping],
    ) -> Any:
        """Return the key's value. Of all the callers who miss it, in all processes, one calls `default`."""
        if not callable(default) and not keeping:
            return self._get_or_add(key, default, timeout, version)
        load = default if callable(default) else lambda: default
        request = self._request([key], lambda _: load(), timeout, version, keeping, batch=False)
        return _only(key, run_blocking(self._fetch(request, self._shared.threads)))

    async def aget_or_set(
        self,
        key: Any,
        default: Any,
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
        **keeping: Unpack[Keeping],
    ) -> Any:
        """See `get_or_set`. `default` may also be an async function."""
        if not callable(default):
            return await sync_to_async(self.get_or_set)(key, default, timeout, version, **keeping)
        request = self._request([key], lambda _: resolve(default()), timeout, version, keeping, batch=False)
        return _only(key, await self._fetch(request, self._shared.tasks))

    def get_or_set_many(
        self,
        keys: Iterable[Any],
        load: Callable[[list[Any]], Mapping[Any, T]],
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
        **keeping: Unpack[Keeping],
    ) -> dict[Any, T]:
        """Get several keys. `load` gets those that are this caller's to load, and leaves out missing rows."""
        request = self._request(keys, load, timeout, version, keeping, batch=True)
        return run_blocking(self._fetch(request, self._shared.threads))

    async def aget_or_set_many(
        self,
        keys: Iterable[Any],
        load: Callable[[list[Any]], Any],
        timeout: Any = DEFAULT_TIMEOUT,
        version: int | None = None,
        **keeping: Unpack[Keeping],
    ) -> dict[Any, Any]:
        """See `get_or_set_many`. `load` may also be an async function."""
        request = self._request(keys, lambda names: resolve(load(names)), timeout, version, keeping, batch=True)
        return await self._fetch(request, self._shared.tasks)

    def invalidate(self, key: Any, version: int | None = None) -> None:
        """Turn a value stale. Readers get it until one has reloaded it."""
        self._write([("INVALIDATE", self._stored_key(key, version))])

    def delete_tags(self, *tags: str) -> None:
        """Delete all that carries one of the tags."""
        self._write(tag_commands("TAG.DEL", self._tag_prefix, tags))

    def invalidate_tags(self, *tags: str) -> None:
        """Invalidate all that carries one of the tags."""
        self._write(tag_commands("TAG.INVALIDATE", self._tag_prefix, tags))

    def _write(self, commands: Sequence[Command]) -> None:
        run_blocking(write(self._shared.threads, commands))

    def _get_or_add(self, key: Any, value: Any, timeout: Any, version: int | None) -> Any:
        """Store a constant as a plain key, as Django does.

        There is no load to protect. And it is often a counter's zero, which an early refresh would put back.
        """
        try:
            return super().get_or_set(key, value, timeout, version)
        except redis.RedisError as error:
            if not cannot_store(error):
                raise
            return value

    def _request(
        self,
        keys: Iterable[Any],
        load: Callable[[list[Any]], Any],
        timeout: Any,
        version: int | None,
        keeping: Keeping,
        *,
        batch: bool,
    ) -> _Request:
        ttl = self._ttl(self.default_timeout if timeout is DEFAULT_TIMEOUT else timeout)
        return _Request(
            names={self._stored_key(key, version): key for key in several("keys", keys)},
            load=load,
            policy=Policy(FOREVER if ttl is None or ttl > LONGEST else max(ttl, 0.001), **keeping),
            tag_prefix=self._tag_prefix,
            batch=batch,
            stores=ttl is None or ttl > 0,
            may_hide_failure=_outside_transactions,
            surroundings=_like_this_thread,
        )

    def _stored_key(self, key: Any, version: int | None) -> str:
        return self.make_and_validate_key(key, version)

    def _ttl(self, timeout: float | None) -> float | None:
        """Return a timeout in seconds, as exactly as the real backend keeps it."""
        return timeout

    async def _fetch(self, request: _Request, runtime: Runtime) -> dict[Any, Any]:
        core = self._shared.core
        scope = current_scope()
        # Django lets two layers of a program cache under one key. The outer one holds its lock, and stores it.
        if not request.stores or (scope and scope.loading.find_cycle(core, request.names)):
            return await _fetch_without_storing(core.settings, runtime, request)
        # An async view's loop and its database thread may end with the request.
        request.background = core.settings.background and isinstance(runtime, Threads)
        return request.by_name(await Fetch(core, runtime, request).run())


async def _fetch_without_storing(settings: Settings, runtime: Runtime, request: Request) -> dict[Any, Any]:
    """Load what is not cached, with no lock. Inside a loader nothing is read, since it may be stale."""
    found = {}
    if scope := current_scope():
        scope.basis.add(request.tags())
    else:
        replies = await runtime.send([("GET", key) for key in request.names], insist=False)
        for name, reply in zip(request.names.values(), replies, strict=True):
            if isinstance(reply, bytes):
                with contextlib.suppress(Exception):  # a value that cannot be decoded is a miss
                    found[name] = settings.serializer.loads(reply)
    if missing := [name for name in request.names.values() if name not in found]:
        loaded = await runtime.call(lambda: request.load(missing), settings.load_timeout)
        found.update(loaded if request.batch else {missing[0]: loaded})
    return found


def _only(key: Any, found: dict[Any, Any]) -> Any:
    if not found:
        raise NotFoundError(key)
    return found[key]


def _outside_transactions() -> bool:
    """A failed query spoils its transaction, so inside one the caller must see the exception."""
    return not any(connection.in_atomic_block for connection in connections.all(initialized_only=True))


def _like_this_thread() -> contextlib.AbstractContextManager[None]:
    """Give another thread this one's language and time zone, and close its database connections afterwards."""
    language = translation.get_language()
    zone = timezone.get_current_timezone()

    @contextlib.contextmanager
    def surroundings() -> Iterator[None]:
        try:
            with translation.override(language), timezone.override(zone):
                yield
        finally:
            connections.close_all()

    return surroundings()
