"""What is particular to `Cache` and `AsyncCache`. The conformance suite covers what all clients share."""

import asyncio
import json
import os
import random
import threading
import time
import traceback
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import redis
from support import URL, Gate, eventually, never, new_key, raising, server, status, together

import corral_cache as corral
from corral_cache import AsyncCache, Cache, add_tags, for_key


class CacheTest(unittest.TestCase):
    def setUp(self):
        self.prefix = new_key() + ":"
        self.cache = self.new_cache()

    def new_cache(self, url=URL, **settings):
        return self.enterContext(Cache(url, prefix=self.prefix, **settings))

    def tags(self, key):
        tags = server.execute_command("TAG.LIST", self.prefix + key)
        return {tag.decode()[len(self.prefix) :] for tag in tags}

    def test_decorator_names_its_key_and_tags_by_the_arguments(self):
        @self.cache.cached("price:{product}:{currency}", ttl=timedelta(minutes=1), tags=["product:{product}"])
        def price(product, currency="EUR"):
            return [product, currency, new_key()]

        self.assertEqual(price(7), price(currency="EUR", product=7))
        self.assertEqual(price(7, "USD")[:2], [7, "USD"])
        self.assertEqual(self.tags("price:7:EUR"), {"product:7"})

    def test_bad_arguments_are_refused_before_the_origin_is_asked(self):
        fetch = self.cache.fetch
        for message, call in {
            "ttl is 0": lambda: fetch("k", never, ttl=0),
            "ttl is nan": lambda: fetch("k", never, ttl=float("nan")),
            "ttl must be a number": lambda: fetch("k", never, ttl=None),
            "jitter is inf": lambda: fetch("k", never, ttl=1, jitter=corral.FOREVER),
            "not one string": lambda: fetch("k", never, ttl=1, tags="product"),
            "a tag is 1026": lambda: fetch("k", never, ttl=1, tags=["é" * 513]),
            "keys must be a list": lambda: self.cache.fetch_many("abc", never, ttl=1),
            "not an argument": lambda: self.cache.cached("p:{id}", ttl=1)(lambda pk: pk),
            "needs an AsyncCache": lambda: self.cache.cached("p", ttl=1)(asyncio.sleep),
            "pasword": lambda: Cache(URL, pasword="x"),
            "redis://": lambda: Cache("127.0.0.1:6379"),
            "lock_time is 0": lambda: Cache(URL, lock_time=0),
        }.items():
            with self.subTest(message), self.assertRaisesRegex((TypeError, ValueError), message):
                call()

    def test_password_that_breaks_its_url_is_not_quoted(self):
        for password in ("hunter/2", "hunter?2", "hunter#2", "[hunter]", "12/hunter"):
            with self.subTest(password), self.assertRaisesRegex(ValueError, "no valid host") as caught:
                Cache(f"redis://:{password}@127.0.0.1:1")
            self.assertNotIn("hunter", "".join(traceback.format_exception(caught.exception, limit=0)))

    def test_any_exception_reaches_its_caller_as_it_was_and_frees_the_key(self):
        for error in (StopIteration(), KeyboardInterrupt(), redis.ConnectionError(), TimeoutError()):
            key = new_key()
            with self.assertRaises(type(error)) as caught:
                self.cache.fetch(key, raising(error), ttl=60)
            self.assertIs(caught.exception, error)
            self.assertEqual(status(self.prefix + key), "MISS")

    def test_first_call_gives_what_a_hit_will(self):
        cache = self.new_cache(serializer=json)
        self.assertEqual(cache.fetch("k", lambda: (1, "é"), ttl=60), [1, "é"])
        self.assertEqual(cache.fetch("k", never, ttl=60), [1, "é"])

    def test_value_that_cannot_be_serialized_is_returned(self):
        value = threading.Lock()
        with self.assertLogs("corral_cache", "ERROR"):
            self.assertIs(self.cache.fetch("k", lambda: value, ttl=60), value)
        eventually(lambda: status(self.prefix + "k") == "MISS")

    def test_batch_is_longer_than_a_pipeline(self):
        keys = [str(n) for n in range(1100)]
        rows = {key: int(key) for key in keys if key != "5"}
        self.assertEqual(self.cache.fetch_many(keys + keys, lambda _: rows, ttl=60), rows)
        self.assertEqual(list(self.cache.fetch_many(keys, never, ttl=60).items()), list(rows.items()))

    def test_not_found_from_a_batch_hides_no_row(self):
        with self.assertRaises(corral.NotFoundError):
            self.cache.fetch_many(["a", "b"], raising(corral.NotFoundError()), ttl=60)
        self.assertEqual(self.cache.fetch("a", lambda: 1, ttl=60), 1)

    def test_for_key_tags_one_key_of_a_batch(self):
        def load(keys):
            add_tags("all")
            with for_key("a"):
                self.cache.fetch("part", lambda: 1, ttl=60, tags=["part"])
            return dict.fromkeys(keys)

        self.cache.fetch_many(["a", "b"], load, ttl=60)
        self.assertEqual((self.tags("a"), self.tags("b")), ({"all", "part"}, {"all"}))

    def test_page_with_an_outdated_part_is_only_stale(self):
        def part():
            self.cache.delete("part")
            return "old"

        self.assertEqual(self.cache.fetch("page", lambda: self.cache.fetch("part", part, ttl=60), ttl=60), "old")
        self.assertEqual(status(self.prefix + "page"), "STALE")

    def test_cycle_is_refused(self):
        def fetch(key, other):
            return self.cache.fetch(key, lambda: fetch(other, key), ttl=60)

        with self.assertRaises(corral.CycleError):
            fetch("a", "b")

    def test_hung_thread_loses_its_lock_but_gets_its_value(self):
        cache = self.new_cache(lock_time=0.1, load_timeout=0.2)

        def hang():
            [other] = together(1, lambda: cache.fetch("k", lambda: "second", ttl=60))
            return f"first, after the {other}"

        self.assertEqual(cache.fetch("k", hang, ttl=60), "first, after the second")

    def test_connection_that_the_server_has_closed_is_replaced(self):
        cache = self.new_cache([URL, Gate(self, is_open=False).url], client_name=self.prefix)
        cache.fetch("k", list, ttl=60)
        [own] = [client for client in server.client_list() if client["name"] == self.prefix]
        server.client_kill_filter(_id=own["id"])
        self.assertEqual(cache.fetch("k", never, ttl=60), [])

    def test_waiting_ends(self):
        server.execute_command("GETORLOCK", self.prefix + "k", "LOCK", "1m")
        with self.assertRaises(corral.WaitTimeoutError):
            self.new_cache(wait_timeout=0.1).fetch("k", never, ttl=60)

    def test_writes(self):
        self.cache.fetch_many(["a:1", "a:2", "b:1", "c"], dict.fromkeys, ttl=corral.FOREVER)
        self.cache.fetch_many(["gone"], lambda _: {}, ttl=60)
        self.cache.fetch("tagged", list, ttl=60, tags=["t"])
        self.cache.delete_prefix("a:")
        self.cache.invalidate_prefix("b:")
        self.cache.invalidate("c")
        self.cache.invalidate_tags("t")
        self.cache.announce("gone", self.prefix + "ids", "7")
        statuses = [status(self.prefix + key) for key in ("a:2", "b:1", "c", "tagged", "gone")]
        self.assertEqual(statuses, ["MISS", "STALE", "STALE", "STALE", "MISS"])
        self.assertEqual(server.execute_command("BF.EXISTS", self.prefix + "ids", "7"), 1)
        self.assertEqual(self.cache.fetch("c", lambda: "new", ttl=60, fresh=True), "new")

    def test_failing_origin_is_spared_while_corral_is_away(self):
        cache = self.new_cache(Gate(self, is_open=False).url, ordinary=[KeyError])
        for error in [KeyError] * 6 + [OSError] * 5:
            self.assertRaises(error, cache.fetch, "k", raising(error), ttl=60)
        self.assertRaises(corral.OriginDownError, cache.fetch, "k", never, ttl=60)
        self.assertRaises(redis.ConnectionError, cache.delete, "k")

    def test_part_borrows_its_place_while_corral_is_away(self):
        cache = self.new_cache(Gate(self, is_open=False).url, max_fallbacks=1)
        self.assertEqual(cache.fetch("page", lambda: cache.fetch("part", lambda: 1, ttl=60), ttl=60), 1)

    def test_forked_children_do_not_share_a_lock(self):
        self.cache.fetch("warm", list, ttl=60)

        def load():
            eventually(lambda: server.llen(self.prefix + "children") == 3)
            time.sleep(0.1)
            return server.incr(self.prefix + "loads")

        children = []
        for _ in range(3):
            if (pid := os.fork()) == 0:
                code = 1
                try:
                    server.rpush(self.prefix + "children", os.getpid())
                    code = self.cache.fetch("k", load, ttl=60) - 1
                finally:
                    os._exit(code)
            children.append(pid)
        self.assertEqual([os.waitpid(pid, 0)[1] for pid in children], [0, 0, 0])
        self.assertEqual(self.cache.fetch("warm", never, ttl=60), [])

    def test_nobody_reads_a_row_older_than_a_finished_delete(self):
        for name, url in {"up": URL, "away": Gate(self, is_open=False).url}.items():
            with self.subTest(name):
                self.check_random_history(self.new_cache(url, max_fallbacks=2), deletes=name == "up")

    def check_random_history(self, cache, *, deletes):
        rows = dict.fromkeys("abc", 0)
        finished = dict(rows)
        writing = threading.Lock()

        def load(keys):
            read = {key: rows[key] for key in keys}
            time.sleep(0.002)
            return read

        def work(seed):
            draw = random.Random(seed)
            for _ in range(40):
                keys = draw.sample("abc", draw.choice([1, 1, 2, 3]))
                if draw.random() < 0.3:
                    with writing:
                        rows[keys[0]] += 1
                        if deletes:
                            cache.delete(keys[0])
                        finished[keys[0]] = rows[keys[0]]
                least = dict(finished)
                found = cache.fetch_many(keys, load, ttl=60)
                for key in keys:
                    self.assertGreaterEqual(found[key], least[key], f"seed {seed}")

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))


class AsyncCacheTest(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)
        self.key = new_key()
        self.cache = await self.enterAsyncContext(AsyncCache(URL, client_name=self.key))
        self.began = asyncio.Event()
        self.finish = asyncio.Event()

    async def slow(self):
        self.began.set()
        await self.finish.wait()
        return "value"

    async def start_slow_fetch(self):
        caller = asyncio.create_task(self.cache.fetch(self.key, self.slow, ttl=60))
        await self.began.wait()
        return caller

    async def test_load_outlives_its_cancelled_caller(self):
        (await self.start_slow_fetch()).cancel()
        await asyncio.sleep(0)
        self.finish.set()
        self.assertEqual(await self.cache.fetch(self.key, never, ttl=60), "value")

    async def test_close_gives_locks_back(self):
        caller = await self.start_slow_fetch()
        await self.cache.aclose()
        self.assertEqual(status(self.key), "MISS")
        with self.assertRaises(asyncio.CancelledError):
            await caller

    async def test_slow_load_is_cancelled(self):
        async with AsyncCache(URL, load_timeout=0.05) as cache:
            with self.assertRaises(TimeoutError):
                await cache.fetch(self.key, self.slow, ttl=60)

    async def test_large_herd_loads_once_on_few_connections(self):
        @self.cache.cached(self.key + ":{number}", ttl=60)
        async def draw(number):
            await asyncio.sleep(0.05)
            return new_key()

        self.assertEqual(len(set(await asyncio.gather(*(draw(1) for _ in range(500))))), 1)
        self.assertLessEqual(sum(client["name"] == self.key for client in server.client_list()), 40)

    async def test_cancelled_command_leaves_no_reply_for_the_next(self):
        for number in range(2):
            await self.cache.fetch(f"{self.key}{number}", lambda n=number: asyncio.sleep(0, n), ttl=60)
        for steps in range(12):
            first = asyncio.create_task(self.cache.fetch(f"{self.key}0", never, ttl=60))
            for _ in range(steps):
                await asyncio.sleep(0)
            first.cancel()
            await asyncio.wait([first])
            self.assertEqual(await self.cache.fetch(f"{self.key}1", never, ttl=60), 1)
