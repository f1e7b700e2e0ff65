"""Django's own Redis cache backend, and sessions on it."""

import sys

from django.conf import settings
from django.contrib.sessions.backends.cache import SessionStore
from django.core.cache import cache

BACKEND = "django.core.cache.backends.redis.RedisCache"
settings.configure(
    SECRET_KEY="not a secret",
    CACHES={"default": {"BACKEND": BACKEND, "LOCATION": f"redis://127.0.0.1:{sys.argv[1]}/1"}},
)

assert cache.get_or_set("row", lambda: {"id": 1}) == {"id": 1}
assert not cache.add("row", "other")
cache.set_many({"a": 1, "b": [2]}, timeout=600)
assert cache.get_many(["a", "b", "none"]) == {"a": 1, "b": [2]}
assert cache.incr("a", 5) == 6
assert cache.touch("a", None) and not cache.touch("none")
cache.delete_many(["a"])
assert not cache.has_key("a")

session = SessionStore()
session["user"] = 7
session.save()
assert SessionStore(session.session_key)["user"] == 7

cache.clear()
assert cache.get("row") is None
print("passed")
