"""redis-py in both protocols: values, pipelines, scripts, Lock and pub/sub."""

import sys
from typing import Any

import redis


def check(client: Any) -> None:
    client.flushdb()
    pipe = client.pipeline()
    pipe.set("k", b"\xff", ex=600).hset("h", mapping={"a": 1}).zadd("z", {"m": 1.5}).sadd("s", "x")
    assert pipe.execute() == [True, 1, 1, 1]
    assert client.mget("k", "none") == [b"\xff", None]
    assert client.hgetall("h") == {b"a": b"1"}
    assert client.zscore("z", "m") == 1.5
    assert client.smembers("s") == {b"x"}
    assert sorted(client.scan_iter(count=1)) == [b"h", b"k", b"s", b"z"]
    assert client.info()["redis_version"].startswith("7.2")
    assert client.client_info()["db"] == 0

    add = client.register_script("return redis.call('INCRBY', KEYS[1], ARGV[1])")
    pipe = client.pipeline()
    add(keys=["n"], args=[2], client=pipe)
    assert pipe.execute() == [2]

    with client.lock("lock", timeout=600) as lock:
        assert not client.lock("lock").acquire(blocking=False)
        assert lock.owned() and lock.extend(600)
        assert client.ttl("lock") > 600
        assert lock.reacquire()
    assert not lock.locked()

    with client.pubsub() as subscriber:
        subscriber.subscribe("news")
        assert subscriber.get_message(timeout=60)["type"] == "subscribe"
        client.publish("news", "hello")
        assert subscriber.get_message(timeout=60)["data"] == b"hello"


for protocol in (2, 3):
    check(redis.Redis(host="127.0.0.1", port=int(sys.argv[1]), protocol=protocol, socket_timeout=60))
print("passed")
