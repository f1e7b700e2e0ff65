"""Django's own Redis backend, django-redis and Flask-Caching. See driver_test.go for the protocol."""

import functools
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

Query = Callable[[], str]


class Django:
    """get_or_set, on either of the two backends."""

    def __init__(self, backend: str, url: str) -> None:
        from django.conf import settings
        from django.utils.module_loading import import_string

        if not settings.configured:
            settings.configure()
        self.cache = import_string(backend)(url, {})

    def fetch(self, key: str, ttl: int, query: Query) -> Any:
        return self.cache.get_or_set(key, query, ttl)

    def delete(self, key: str) -> None:
        self.cache.delete(key)


class FlaskCached:
    """The decorator for views, which names its key."""

    def __init__(self, url: str) -> None:
        from flask import Flask
        from flask_caching import Cache

        self.app = Flask(__name__)
        self.app.debug = True  # Otherwise an error counts as a miss.
        self.cache = Cache(self.app, config={"CACHE_TYPE": "RedisCache", "CACHE_REDIS_URL": url})

    def fetch(self, key: str, ttl: int, query: Query) -> Any:
        with self.app.app_context():
            return self.cache.cached(ttl, key_prefix=key)(query)()

    def delete(self, key: str) -> None:
        with self.app.app_context():
            self.cache.delete(key)


class FlaskMemoize(FlaskCached):
    """The decorator for functions. It reads the function's version from one key, and then the value from another."""

    def memoized(self, key: str, ttl: int, query: Query) -> Any:
        def load(_id: int) -> str:
            return query()

        load.__qualname__ = key  # Each key is a function, so that its version is cold too.
        return self.cache.memoize(ttl)(load)

    def fetch(self, key: str, ttl: int, query: Query) -> Any:
        with self.app.app_context():
            return self.memoized(key, ttl, query)(1)

    def delete(self, key: str) -> None:
        with self.app.app_context():
            self.cache.delete_memoized(self.memoized(key, 0, str), 1)


FRAMEWORKS: dict[str, Callable[[str], Django | FlaskCached]] = {
    "django": functools.partial(Django, "django.core.cache.backends.redis.RedisCache"),
    "django-redis": functools.partial(Django, "django_redis.cache.RedisCache"),
    "flask-cached": FlaskCached,
    "flask-memoize": FlaskMemoize,
}
framework, test_port, callers = sys.argv[1:]
opening = threading.Lock()


@functools.cache
def open_cache(port: str, pool: str) -> Django | FlaskCached:
    # django-redis keeps one pool for each URL, so the URL has the pool's name.
    return FRAMEWORKS[framework](f"redis://127.0.0.1:{port}/0?client_name={pool}")


def serve() -> None:
    with socket.create_connection(("127.0.0.1", int(test_port))) as test, test.makefile() as lines:

        def query() -> str:
            test.sendall(b"query\n")
            return lines.readline().strip()

        for line in lines:
            verb, port, pool, key, ttl = line.split()
            with opening:
                cache = open_cache(port, pool)
            value = ""
            if verb == "fetch":
                value = cache.fetch(key, int(ttl), query)
            else:
                cache.delete(key)
            test.sendall(f"done {value}\n".encode())


threads = [threading.Thread(target=serve) for _ in range(int(callers))]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
