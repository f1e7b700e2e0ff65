"""A cache backend on django-redis: set BACKEND to "corral_cache.django_redis.CorralCache"."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured
from django_redis.cache import RedisCache
from django_redis.client import HerdClient, ShardClient
from redis import SSLConnection

from ._backend import Connection, NotFoundError, Protected
from ._link import with_address
from ._settings import Serializer

__all__ = ["CorralCache", "NotFoundError"]

_SENTINEL_POOL_OPTIONS = {"check_connection", "connection_class", "is_master", "ssl"}


class CorralCache(Protected, RedisCache):
    """django-redis's `RedisCache`, in which `get_or_set` loads once for a herd. Its other calls are its own."""

    def _connection(self) -> Connection:
        client = self.client
        if isinstance(client, (HerdClient, ShardClient)):
            raise ImproperlyConfigured(f"Corral needs django-redis's DefaultClient, not {type(client).__name__}")
        factory: Any = client.connection_factory
        options = factory.make_connection_params(None) | factory.pool_cls_kwargs
        del options["url"]
        serializer: Any = SimpleNamespace(dumps=client.encode, loads=client.decode)
        urls = list(client._server)
        if sentinels := factory.options.get("SENTINELS"):
            return _through_sentinels(urls[0], sentinels, options, serializer)
        return Connection(urls, options | {"pool_class": factory.pool_cls}, serializer)

    def _stored_key(self, key: Any, version: int | None) -> str:
        return str(self.client.make_key(key, version))


def _through_sentinels(
    url: str, sentinels: Iterable[tuple[str, int]], options: dict[str, Any], serializer: Serializer
) -> Connection:
    """Read settings that were written for redis-py's Sentinel pool, in whose URL the host is the master's name."""
    parts = urlsplit(url)
    if options.get("ssl") or issubclass(options.get("connection_class", object), SSLConnection):
        parts = parts._replace(scheme="rediss")
    query = [(name, value) for name, value in parse_qsl(parts.query) if name not in _SENTINEL_POOL_OPTIONS]
    url = parts._replace(query=urlencode(query)).geturl()
    options = {name: value for name, value in options.items() if name not in _SENTINEL_POOL_OPTIONS}
    return Connection([with_address(url, *address) for address in sentinels], options, serializer, parts.hostname)
