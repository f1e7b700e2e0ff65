"""Django's get_or_set overfills the memory, beside sessions and a lock in the same database."""

import sys

import redis
from django.conf import settings
from django.contrib.sessions.backends.cache import SessionStore
from django.core.cache import cache

SERVER = {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": f"redis://127.0.0.1:{sys.argv[1]}"}
settings.configure(SECRET_KEY="not a secret", CACHES={"default": SERVER})
server = redis.Redis(port=int(sys.argv[1]))


def fill(prefix: str) -> None:
    for i in range(4000):
        assert cache.get_or_set(f"{prefix}:{i}", lambda: "v" * 2000) == "v" * 2000


keys = []
for user in range(200):
    session = SessionStore()
    session["user"] = user
    session.save()
    keys.append(session.session_key)

try:
    fill("before")
    raise AssertionError("keys that nobody called a cache were evicted")
except redis.OutOfMemoryError as error:
    assert "EVICT FIRST" in str(error)

server.execute_command("GUARD.SET", ":*:django.contrib.sessions", "EVICT", "NEVER")  # type: ignore[no-untyped-call]
server.execute_command("GUARD.SET", ":*:", "AUTO", "EVICT", "FIRST")  # type: ignore[no-untyped-call]
assert cache.add("lock", "mine", timeout=60)
fill("after")
assert cache.get("lock") == "mine"
assert [SessionStore(key)["user"] for key in keys] == list(range(200))
print("passed")
