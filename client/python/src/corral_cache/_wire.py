"""The two kinds of link: how a pipeline travels on one of redis-py's connections."""

import asyncio
import contextlib
import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import redis
import redis.asyncio

from ._link import UNLIMITED, Command, Link
from ._runtime import run_blocking
from ._settings import Settings

_MAX_ASYNC_CONNECTIONS = 32
_MAX_OUTDATED = 100_000
_RETRY_INTERVAL = 1


def _pack(commands: Sequence[Command], encoding: str) -> list[bytes]:
    """Write commands in RESP. redis-py's own packer would take an eighth of the time of a hit."""
    parts = []
    for command in commands:
        parts.append(b"*%d\r\n" % len(command))
        for word in command:
            data = word if isinstance(word, bytes) else word.encode(encoding)
            parts.append(b"$%d\r\n%b\r\n" % (len(data), data))
    return [b"".join(parts)]


class BlockingLink(Link):
    """A link for threads. Its coroutines block, and never suspend."""

    _default_pool = redis.ConnectionPool

    def __init__(self, urls: Sequence[str], settings: Settings, options: Mapping[str, Any]) -> None:
        super().__init__(urls, settings, options)
        # A trip through the pool, which probes the socket, would take a quarter of the time of a hit.
        # So connections stay checked out, unless the pool is limited and others may need them.
        self._kept: defaultdict[Any, list[Any]] = defaultdict(list)
        self._retry_lock = threading.Lock()
        self._retry: threading.Thread | None = None

    def delete_later(self, keys: Iterable[str]) -> None:
        """Delete keys as soon as a node answers, and before any other command, since a write to them has been lost.

        A forked child makes a link of its own, so the keys, the locks and the thread stay its parent's.
        """
        with self._retry_lock:
            room = _MAX_OUTDATED - len(self._outdated)
            self._outdated.update(itertools.islice(keys, max(room, 0)))
            if self._retry is None or not self._retry.is_alive():
                self._retry = threading.Thread(target=self._retry_deletes, name="corral-deletes", daemon=True)
                with contextlib.suppress(RuntimeError):  # with no thread to be had, the next command deletes them
                    self._retry.start()

    def _retry_deletes(self) -> None:
        while True:
            time.sleep(_RETRY_INTERVAL)
            with self._retry_lock:
                if not self._outdated:
                    self._retry = None
                    return
            with contextlib.suppress(redis.RedisError):
                run_blocking(self.attempt(self._delete_outdated, insist=False))

    async def _exchange(self, pool: Any, commands: Sequence[Command]) -> list[Any]:
        try:
            return self._converse(pool, self._kept[pool].pop(), commands)
        except (IndexError, redis.ConnectionError):
            pass  # none is kept, or the server has closed this one since its last use
        return self._converse(pool, pool.get_connection(), commands)

    def _converse(self, pool: Any, connection: Any, commands: Sequence[Command]) -> list[Any]:
        replies: list[Any] = []
        try:
            connection.send_packed_command(_pack(commands, connection.encoder.encoding))
            for _ in commands:
                try:
                    replies.append(connection.read_response(disable_decoding=True))
                except redis.ResponseError as error:
                    replies.append(error)
        except BaseException:
            connection.disconnect()  # or its next user would read this caller's replies
            pool.release(connection)
            raise
        if pool.max_connections == UNLIMITED:
            self._kept[pool].append(connection)
        else:
            pool.release(connection)
        return replies

    async def _disconnect(self, pool: Any) -> None:
        pool.disconnect()


class AsyncLink(Link):
    """A link for one event loop."""

    _default_pool = redis.asyncio.ConnectionPool

    def __init__(self, urls: Sequence[str], settings: Settings, options: Mapping[str, Any]) -> None:
        super().__init__(urls, settings, options)
        self._connections = asyncio.Semaphore(options.get("max_connections") or _MAX_ASYNC_CONNECTIONS)

    async def send(self, commands: Sequence[Command], *, patience: float = 0, insist: bool = True) -> list[Any]:
        """Queue for a connection first, so that ten thousand tasks do not open ten thousand."""
        if patience:
            return await super().send(commands, patience=patience, insist=insist)
        async with self._connections:
            return await super().send(commands, insist=insist)

    async def _exchange(self, pool: Any, commands: Sequence[Command]) -> list[Any]:
        connection = await pool.get_connection()
        replies: list[Any] = []
        try:
            await connection.send_packed_command(_pack(commands, connection.encoder.encoding))
            for _ in commands:
                try:
                    replies.append(await connection.read_response(disable_decoding=True))
                except redis.ResponseError as error:
                    replies.append(error)
        finally:
            if len(replies) < len(commands):
                await connection.disconnect(nowait=True)
            await pool.release(connection)
        return replies

    async def _disconnect(self, pool: Any) -> None:
        await pool.disconnect()
