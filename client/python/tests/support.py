"""What the tests share. They need a Corral node of their own, whose address is in CORRAL_ADDR."""

import contextlib
import logging
import os
import secrets
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import redis

ADDR = os.environ["CORRAL_ADDR"]
URL = f"redis://{ADDR}"
server = redis.Redis.from_url(URL, protocol=2)
logging.getLogger("corral_cache").addHandler(logging.NullHandler())


def new_key():
    return secrets.token_hex(8)


def status(key):
    return server.execute_command("PEEK", key)[0].decode()


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("a condition never came true")
        time.sleep(0.01)


def together(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: work(), range(count)))


def never(*_):
    raise AssertionError("the origin was asked")


def raising(error):
    def load(*_):
        raise error

    return load


class Gate:
    """An address that leads to the node while the gate is open, and hangs up while it is shut."""

    def __init__(self, test, *, is_open):
        self.is_open = is_open
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        test.addCleanup(self._listener.close)
        test.addCleanup(self._listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(ADDR.split(":"))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with source, contextlib.suppress(OSError):
            while (data := source.recv(65536)) and self.is_open:
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
