"""What a Django project can count on when it changes BACKEND."""

import asyncio
import contextvars
import tempfile
import threading
import time
import unittest
from functools import partial

import django
import redis
from asgiref.sync import async_to_sync
from django import conf
from django.contrib.sessions.backends.cache import SessionStore
from django.core import exceptions
from django.core.cache import CacheHandler, caches
from django.db import OperationalError, connection, connections, transaction
from django.http import Http404, HttpResponse
from django.test import RequestFactory
from django.utils import translation
from django.views.decorators.cache import cache_page
from support import URL, Gate, eventually, never, new_key, raising, server, status, together

CORRAL = "corral_cache.django.CorralCache"
DJANGO = "django.core.cache.backends.redis.RedisCache"
VALUES = [0, -7, 2**70, True, None, "", "12", b"12", 1.5, {"é": (1, 2)}]


def setUpModule():
    folder = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/db"}
    conf.settings.configure(DATABASES={"default": database}, ALLOWED_HOSTS=["testserver"], SECRET_KEY=new_key())
    django.setup()
    unittest.addModuleCleanup(connections.close_all)


class BackendCase(unittest.TestCase):
    def setUp(self):
        self.prefix = new_key()
        self.cache = self.new_cache()

    def params(self, backend=CORRAL, **params):
        return {"BACKEND": backend, "LOCATION": URL, "KEY_PREFIX": self.prefix, "VERSION": 3, **params}

    def new_cache(self, backend=CORRAL, **params):
        return CacheHandler({"default": self.params(backend, **params)})["default"]

    def stored(self, key):
        return f"{self.prefix}:3:{key}"

    def check_same_data(self, first, second):
        for writer, reader in ((first, second), (second, first)):
            for value in VALUES:
                with self.subTest(writer=type(writer), value=value):
                    key = new_key()
                    results = [writer.get_or_set(key, lambda v=value: v), reader.get_or_set(key, never)]
                    self.assertEqual([(type(v), v) for v in results], [(type(value), value)] * 2)


class SwitchingTest(BackendCase):
    def test_either_way_the_cache_is_intact(self):
        self.check_same_data(self.cache, self.new_cache(DJANGO, CORRAL={"lock_time": 1}))

    def test_key_function_serializer_and_versions_are_kept(self):
        params = {"KEY_FUNCTION": lambda key, prefix, version: f"{key}/{prefix}/{version}"}
        cache = self.new_cache(**params, OPTIONS={"serializer": TextSerializer})
        self.assertEqual(cache.get_or_set("k", lambda: "é", version=9), "é")
        self.assertEqual(server.get(f"k/{self.prefix}/9").decode(), "é")

    def test_rest_of_the_api_answers_as_djangos_own(self):
        def history(cache):
            return [
                *(cache.add("a", 1), cache.add("a", 2), cache.incr("a", 4), cache.decr("a"), cache.get("a")),
                *(cache.set("b", None), cache.get("b", "default"), "b" in cache, cache.touch("b", None)),
                *(cache.set_many({"c": 1, 4: [2]}), cache.get_many(["c", 4, "e"]), cache.incr_version("c")),
                *(cache.delete("a"), cache.delete("a"), cache.delete_many([4]), cache.get_or_set(4, "new")),
                *(cache.get_or_set("n", lambda: 1), cache.incr("n"), cache.get_or_set("n", never)),
                *(cache.get_or_set("n", never, 0), cache.get_or_set("z", list, 0), "z" in cache),
                *(cache.get_or_set("z", list, -5), cache.get_or_set("z", list, 0.5), "z" in cache),
                *(cache.get_or_set("t", lambda: cache.get_or_set("t", lambda: "twice")), cache.get("t")),
                *(async_to_sync(cache.aget_or_set)("s", lambda: 5), async_to_sync(cache.aget_or_set)("s", 6)),
            ]

        self.assertEqual(history(self.cache), history(self.new_cache(DJANGO, KEY_PREFIX=new_key())))

    def test_timeouts(self):
        cache = self.new_cache(TIMEOUT=1000)
        cache.get_or_set("default", list)
        cache.get_or_set("none", list, None)
        cache.get_or_set("century", list, 100 * 365 * 86400)
        self.assertAlmostEqual(server.ttl(self.stored("default")), 1000, delta=60)
        self.assertEqual([server.ttl(self.stored(key)) for key in ("none", "century")], [-1, -1])

    def test_timeout_zero_makes_nobody_wait(self):
        both = threading.Barrier(2, timeout=20)
        self.assertCountEqual(together(2, lambda: self.cache.get_or_set("k", both.wait, 0)), [0, 1])

    def test_counter_is_never_refreshed(self):
        self.cache.get_or_set("visits", 0, 60)
        self.cache.incr("visits")
        self.cache.invalidate("visits")
        self.assertEqual([self.cache.get_or_set("visits", 0, 60) for _ in range(2)], [1, 1])

    def test_small_blocking_pool_is_not_starved_by_a_herd(self):
        for options in ({"max_connections": 1}, {}):
            cache = self.new_cache(OPTIONS={"pool_class": "redis.BlockingConnectionPool", **options})
            key = new_key()
            [value] = set(together(10, partial(cache.get_or_set, key, lambda: time.sleep(0.05) or new_key())))
            self.assertEqual(cache.get(key), value)

    def test_bad_setting_is_named(self):
        with self.assertRaisesRegex(exceptions.ImproperlyConfigured, "lock_tim"):
            self.new_cache(CORRAL={"lock_tim": 1}).get("k")

    def test_django_redis_keeps_its_data_and_its_calls(self):
        options = {"COMPRESSOR": "django_redis.compressors.zlib.ZlibCompressor"}
        cache = self.new_cache("corral_cache.django_redis.CorralCache", OPTIONS=options)
        self.check_same_data(cache, self.new_cache("django_redis.cache.RedisCache", OPTIONS=options))
        cache.get_or_set("page:1", lambda: "x" * 1000, 99.5)
        self.assertLess(server.strlen(self.stored("page:1")), 100)
        self.assertAlmostEqual(cache.ttl("page:1"), 99, delta=60)
        with cache.lock("lock"):
            self.assertEqual(cache.delete_pattern("page:*"), 1)


class TextSerializer:
    dumps = staticmethod(str)
    loads = staticmethod(bytes.decode)


class LoadingTest(BackendCase):
    def make_stale(self, cache):
        cache.get_or_set("k", lambda: "old")
        cache.invalidate("k")

    def test_djangos_exceptions_are_no_failure_of_the_origin(self):
        cache = self.new_cache(CORRAL={"ordinary": ["builtins.KeyError"]})
        kinds = [Http404, exceptions.ObjectDoesNotExist, exceptions.ValidationError, exceptions.PermissionDenied]
        before = server.info("everything")["loads_failed"]
        for kind in [*kinds, KeyError]:
            self.assertRaises(kind, cache.get_or_set, "k", raising(kind("no")))
        self.assertEqual(server.info("everything")["loads_failed"], before)

    def test_tags_have_the_prefix_and_span_versions(self):
        for version in (1, 2):
            self.cache.get_or_set("k", list, version=version, tags=["product:7"])
        self.assertEqual(
            server.execute_command("TAG.LIST", f"{self.prefix}:1:k"), [f"{self.prefix}:product:7".encode()]
        )
        self.cache.invalidate_tags("product:7")
        self.assertEqual([status(f"{self.prefix}:{version}:k") for version in (1, 2)], ["STALE", "STALE"])

    def test_id_that_a_guard_rules_out_is_a_404(self):
        server.execute_command("GUARD.SET", f"{self.prefix}:*:product:", "MATCH", "[0-9]+")
        self.assertRaises(Http404, self.cache.get_or_set, "product:x", never)

    def test_refresh_sees_its_callers_connection_and_transaction(self):
        self.make_stale(self.cache)
        with transaction.atomic():
            self.assertIs(self.cache.get_or_set("k", lambda: connection.in_atomic_block), True)

    def test_failed_refresh_is_hidden_only_outside_a_transaction(self):
        self.make_stale(self.cache)
        self.assertEqual(self.cache.get_or_set("k", raising(OperationalError())), "old")
        with self.assertRaises(OperationalError), transaction.atomic():
            eventually(lambda: self.cache.get_or_set("k", raising(OperationalError())) != "old")

    def test_background_refresh_has_the_language_and_closes_its_own_connection(self):
        cache = self.new_cache(CORRAL={"background": True})
        self.make_stale(cache)
        used = []

        def load():
            connection.ensure_connection()
            used.append(connections["default"])
            return translation.get_language(), connection.in_atomic_block

        with translation.override("de"), transaction.atomic():
            self.assertEqual(cache.get_or_set("k", load), "old")
        eventually(lambda: used and used[0].connection is None)
        self.assertEqual(cache.get("k"), ("de", False))

    def test_herd_over_threads_and_short_lived_loops_loads_once(self):
        def load():
            time.sleep(0.1)
            return new_key()

        def request():
            return self.new_cache().get_or_set("k", load), async_to_sync(self.new_cache().aget_or_set)("a", load)

        self.assertEqual(len(set(together(12, request))), 1)

    def test_cancelled_async_view_frees_its_key(self):
        async def request():
            began = asyncio.Event()

            async def load():
                began.set()
                await asyncio.Event().wait()

            view = asyncio.create_task(self.cache.aget_or_set("k", load))
            await began.wait()
            view.cancel()
            await asyncio.wait([view])

        asyncio.run(request())
        self.assertEqual(status(self.stored("k")), "MISS")

    def test_requests_share_connections(self):
        for _ in range(5):
            contextvars.Context().run(self.new_cache(OPTIONS={"client_name": self.prefix}).get, "k")
        self.assertEqual(sum(client["name"] == self.prefix for client in server.client_list()), 1)


class OutageTest(BackendCase):
    def test_pages_are_served_and_no_write_is_lost_unseen(self):
        gate = Gate(self, is_open=True)
        caches.settings["default"] = self.params(LOCATION=gate.url)
        cache = caches["default"]
        cache.set_many({"a": "old", "b": "old", "c": "kept"})
        gate.is_open = False

        page = cache_page(60)(lambda request: HttpResponse("page"))
        self.assertEqual(page(RequestFactory().get("/")).content, b"page")
        self.assertEqual([cache.get("a", "miss"), cache.get_many(["a"]), "a" in cache], ["miss", {}, False])
        self.assertEqual([cache.get_or_set("a", 1), cache.get_or_set("a", lambda: 2)], [1, 2])
        self.assertEqual([cache.set("a", "new"), cache.set_many({"b": "new"})], [None, ["b"]])
        for call in (lambda: cache.delete("a"), lambda: cache.incr("a"), cache.clear, SessionStore().create):
            self.assertRaises(redis.ConnectionError, call)

        gate.is_open = True
        eventually(lambda: cache.get_many(["a", "b", "c"]))
        self.assertEqual(cache.get_many(["a", "b", "c"]), {"c": "kept"})

    def test_idle_process_deletes_the_key_of_a_dropped_set_once(self):
        gate = Gate(self, is_open=True)
        idle = self.new_cache(LOCATION=gate.url)
        idle.set("a", "old")
        gate.is_open = False
        others = set(threading.enumerate())
        idle.set("a", "dropped")
        idle.set("b", "dropped")
        (retry,) = (thread for thread in set(threading.enumerate()) - others if thread.name == "corral-deletes")

        gate.is_open = True
        eventually(lambda: not retry.is_alive())
        self.assertIsNone(self.cache.get("a"))
        self.cache.set("a", "newer")
        self.assertEqual(idle.get("a"), "newer")

    def test_any_location_serves_when_the_first_is_away(self):
        for call in ("add", "set", "get_or_set"):
            cache = self.new_cache(LOCATION=f"{Gate(self, is_open=False).url},{URL}")
            getattr(cache, call)(call, 5)
            self.assertEqual(server.get(self.stored(call)), b"5")
