"""A cache backend on django-redis: set BACKEND to "corral_cache.django_redis.CorralCache"."""

from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from django_redis.cache import RedisCache
from django_redis.client import HerdClient, ShardClient

from ._backend import Connection, NotFoundError, Protected
from ._link import with_address

__all__ = ["CorralCache", "NotFoundError"]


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
        sentinels = factory.options.get("SENTINELS")
        if not sentinels:
            return Connection(urls, options | {"pool_class": factory.pool_cls}, serializer)
        # There the URL's host is the master's name, and its query may hold django-redis's own `is_master`.
        master = urlsplit(urls[0])
        query = "&".join(part for part in master.query.split("&") if not part.startswith("is_master="))
        url = master._replace(query=query).geturl()
        return Connection([with_address(url, *address) for address in sentinels], options, serializer, master.hostname)

    def _stored_key(self, key: Any, version: int | None) -> str:
        return str(self.client.make_key(key, version))
