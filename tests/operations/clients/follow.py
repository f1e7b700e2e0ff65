"""Counts through redis-py's Sentinel support, and prints where each write went."""

import sys
import time

from redis import RedisError
from redis.sentinel import Sentinel


def main(password: str, ports: list[str]) -> None:
    sentinel = Sentinel(  # type: ignore[no-untyped-call]
        [("127.0.0.1", int(port)) for port in ports],
        password=password,
        socket_timeout=3,
        sentinel_kwargs={"password": password, "socket_timeout": 0.5},
    )
    master = sentinel.master_for("mymaster")  # type: ignore[no-untyped-call]
    while True:
        try:
            count = master.incr("redis-py")
            print("wrote", count, "on", master.info("server")["tcp_port"], flush=True)
        except RedisError as error:
            print("failed:", error, flush=True)
        time.sleep(0.05)


main(sys.argv[1], sys.argv[2:])
