"""Each of the package's caches, used as its page says.

`prepare` returns the read-through call for a request's first key. The other methods are the suite's operations.
"""

import contextlib
from functools import partial
from urllib.parse import quote

from asgiref.sync import sync_to_async
from corral_cache import AsyncCache, Cache, NotFoundError
from django.core.cache import caches

from origin import load, load_async


def urls(config):
    scheme = "rediss" if config.get("tls_ca") else "redis"
    password = quote(config.get("password", ""), safe="")
    user = f"{config.get('username', '')}:{password}@" if password else ""
    return [f"{scheme}://{user}{address}" for address in config.get("sentinels") or [config["addr"]]]


def tls_options(config):
    return {"ssl_ca_certs": config["tls_ca"]} if config.get("tls_ca") else {}


def corral_settings(config):
    times = {"lock_time": "lock_ms", "load_timeout": "load_timeout_ms", "reply_timeout": "reply_timeout_ms"}
    chosen = {name: config[field] / 1000 for name, field in times.items() if config.get(field)}
    if config.get("max_fallbacks"):
        chosen["max_fallbacks"] = config["max_fallbacks"]
    if config.get("sentinels"):
        chosen["sentinel"] = "mymaster"
    return chosen


def keeping(call):
    return {name: call[name] for name in ("stale", "jitter", "tags") if call.get(name)}


class Blocking:
    is_async = False

    def fetch(self, call):
        with contextlib.suppress(NotFoundError):
            return {call["keys"][0]: self.prepare(call)()}
        return {}


class Async:
    is_async = True

    async def fetch(self, call):
        with contextlib.suppress(NotFoundError):
            return {call["keys"][0]: await self.prepare(call)()}
        return {}


def only(values):
    if not values:
        raise NotFoundError
    return next(iter(values.values()))


class Threads(Blocking):
    cache_class = Cache
    load = load

    def __init__(self, config):
        options = corral_settings(config) | tls_options(config)
        self.cache = self.cache_class(urls(config), prefix=config.get("prefix", ""), **options)

    def load_one(self, call):
        return only(self.load(call, call["keys"][:1]))

    def prepare(self, call):
        return partial(
            self.cache.fetch, call["keys"][0], partial(self.load_one, call), ttl=call["ttl"], **keeping(call)
        )

    def fetch_many(self, call):
        return self.cache.fetch_many(call["keys"], partial(self.load, call), ttl=call["ttl"], **keeping(call))

    def delete(self, call):
        return self.cache.delete(call["keys"][0])

    def delete_tags(self, call):
        return self.cache.delete_tags(*call["tags"])


class Asyncio(Async, Threads):
    cache_class = AsyncCache
    load = load_async

    async def load_one(self, call):
        return only(await self.load(call, call["keys"][:1]))


class Django(Blocking):
    backend = "corral_cache.django.CorralCache"
    native_backend = "django.core.cache.backends.redis.RedisCache"

    def __init__(self, config):
        self.alias = config["name"]
        caches.settings[self.alias] = {
            "BACKEND": self.native_backend if config.get("native") else self.backend,
            "LOCATION": urls(config),
            "KEY_PREFIX": config.get("prefix", ""),
            "OPTIONS": self.options(config),
            "CORRAL": corral_settings(config) | {"background": True},
        }

    def options(self, config):
        return tls_options(config)

    @property
    def cache(self):
        return caches[self.alias]

    def prepare(self, call):
        key = call["keys"][0]
        return partial(
            self.cache.get_or_set, key, lambda: load(self, call, [key]).get(key), call["ttl"], **keeping(call)
        )

    def fetch_many(self, call):
        return self.cache.get_or_set_many(call["keys"], partial(load, self, call), call["ttl"], **keeping(call))

    def delete(self, call):
        self.cache.delete(call["keys"][0])

    def delete_tags(self, call):
        self.cache.delete_tags(*call["tags"])


class DjangoAsync(Async, Django):
    def prepare(self, call):
        key = call["keys"][0]

        async def load_one():
            return (await load_async(self, call, [key])).get(key)

        if call.get("config", {}).get("native"):  # Django's own backend cannot await a loader
            load_one = partial(load, self, call, [key])
        return partial(self.cache.aget_or_set, key, load_one, call["ttl"], **keeping(call))

    def fetch_many(self, call):
        return self.cache.aget_or_set_many(call["keys"], partial(load_async, self, call), call["ttl"], **keeping(call))

    async def delete(self, call):
        await self.cache.adelete(call["keys"][0])

    async def delete_tags(self, call):
        await sync_to_async(self.cache.delete_tags)(*call["tags"])


class DjangoRedis(Django):
    backend = "corral_cache.django_redis.CorralCache"
    native_backend = "django_redis.cache.RedisCache"

    def __init__(self, config):
        super().__init__(config)
        if config.get("sentinels"):
            settings = caches.settings[self.alias]
            login = {name: config[name] for name in ("username", "password") if config.get(name)}
            access = login | tls_options(config) | {"ssl": bool(config.get("tls_ca"))}
            settings["LOCATION"] = f"redis://{settings['CORRAL'].pop('sentinel')}/0"
            settings["OPTIONS"] = {
                "CONNECTION_POOL_KWARGS": access,
                "SENTINEL_KWARGS": access,
                "CLIENT_CLASS": "django_redis.client.SentinelClient",
                "CONNECTION_FACTORY": "django_redis.pool.SentinelConnectionFactory",
                "SENTINELS": [address.split(":") for address in config["sentinels"]],
            }

    def options(self, config):
        return {"CONNECTION_POOL_KWARGS": tls_options(config)}

    def fetch(self, call):
        if not (call.get("lock") and call["config"].get("native")):
            return super().fetch(call)
        key = call["keys"][0]
        if (value := self.cache.get(key)) is not None:
            return {key: value}
        with self.cache.lock(f"{key}:lock", timeout=30):
            return super().fetch(call)


STORES = {
    "django": Django,
    "django-async": DjangoAsync,
    "django-redis": DjangoRedis,
    "threads": Threads,
    "asyncio": Asyncio,
}
