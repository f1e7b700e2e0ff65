"""A cache backend for Django: set BACKEND to "corral_cache.django.CorralCache"."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import redis
from django.core.cache.backends.base import DEFAULT_TIMEOUT
from django.core.cache.backends.redis import RedisCache, RedisCacheClient

from ._backend import Connection, NotFoundError, Protected
from ._link import is_unreachable
from ._runtime import run_blocking
from ._wire import BlockingLink

__all__ = ["CorralCache", "NotFoundError"]

_pool_in_use: ContextVar[Any] = ContextVar("corral_cache.pool", default=None)


class CorralCache(Protected, RedisCache):
    """Django's `RedisCache`, with its keys and its serializer, in which `get_or_set` loads once for a herd."""

    _servers: list[str]
    _options: dict[str, Any]

    @functools.cached_property
    def _cache(self) -> "_Client":
        return _Client(lambda: self._shared.link, self._servers, **self._options)

    def _connection(self) -> Connection:
        own: Any = self._cache
        return Connection(self._servers, {**own._pool_options, "pool_class": own._pool_class}, own._serializer)

    def _ttl(self, timeout: float | None) -> float | None:
        return self.get_backend_timeout(timeout)

    def set_many(self, data: dict[Any, Any], timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> list[Any]:
        """Return the keys that were not stored, which are all of them while Corral is unreachable."""
        try:
            return super().set_many(data, timeout, version)
        except redis.RedisError as error:
            if not is_unreachable(error):
                raise
            self._shared.link.delete_later(self.make_key(key, version) for key in data)
            return list(data)


def _on_a_node(
    method: Callable[..., Any],
    *,
    otherwise: Callable[..., Any] | None = None,
    repeat: bool = True,
    insist: bool = False,
) -> Any:
    """Make a method of Django's client run on a node that answers. `otherwise` answers if none does."""

    def call(client: "_Client", *args: Any, **kwargs: Any) -> Any:
        link = client.link()

        async def run(node: str) -> Any:
            token = _pool_in_use.set(link.pool(node))
            try:
                return method(client, *args, **kwargs)
            finally:
                _pool_in_use.reset(token)

        try:
            if not repeat:
                client.connect()
            return run_blocking(link.attempt(run, insist=insist, repeat=repeat))
        except redis.RedisError as error:
            if otherwise is None or not is_unreachable(error):
                raise
            return otherwise(client, *args, **kwargs)

    return call


class _Client(RedisCacheClient):
    """Django's own client, on the connections that the whole process shares.

    While Corral is unreachable, reads miss and `set` is dropped, so that pages are still served. The value
    that it would have replaced is deleted later. The rest raise: a lost `delete` would leave an old value or
    a session alive, and `add` and `incr` have no safe answer.
    """

    def __init__(self, link: Callable[[], BlockingLink], servers: list[str], **options: Any) -> None:
        super().__init__(servers, **options)
        self.link = link

    def connect(self) -> Any:
        """Return the pool of a node that takes a connection. A command that must not be repeated begins so."""
        link = self.link()

        async def connect(node: str) -> Any:
            pool = link.pool(node)
            pool.release(pool.get_connection())
            return pool

        return run_blocking(link.attempt(connect))

    def get_client(self, key: Any = None, *, write: bool = False) -> redis.Redis:
        return _redis_on(_pool_in_use.get() or self.connect())

    get = _on_a_node(RedisCacheClient.get, otherwise=lambda _, key, default: default)
    get_many = _on_a_node(RedisCacheClient.get_many, otherwise=lambda _, keys: {})
    has_key = _on_a_node(RedisCacheClient.has_key, otherwise=lambda _, key: False)
    set = _on_a_node(RedisCacheClient.set, otherwise=lambda self, key, *_: self.link().delete_later([key]))
    touch = _on_a_node(RedisCacheClient.touch, otherwise=lambda _, key, timeout: False)
    set_many = _on_a_node(RedisCacheClient.set_many)
    add = _on_a_node(RedisCacheClient.add, repeat=False, insist=True)
    incr = _on_a_node(RedisCacheClient.incr, repeat=False, insist=True)
    delete = _on_a_node(RedisCacheClient.delete, insist=True)
    delete_many = _on_a_node(RedisCacheClient.delete_many, insist=True)
    clear = _on_a_node(RedisCacheClient.clear, insist=True)


@functools.lru_cache(maxsize=64)
def _redis_on(pool: redis.ConnectionPool) -> redis.Redis:
    """Keep a pool's client, which takes longer to make than a command takes to run."""
    return redis.Redis(connection_pool=pool)
