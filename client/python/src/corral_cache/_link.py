"""Gets commands to a node that answers, through redis-py's connection pools.

Every node of a cluster takes every command, so after a failure the next node will do. redis-py's own
Sentinel client is not used: it insists on the leader, and waits for ever at one that is frozen.
"""

import functools
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar
from urllib.parse import urlsplit

import redis

from ._errors import log
from ._settings import Settings
from ._sharing import Breaker

T = TypeVar("T")
Command = Sequence[str | bytes]

MAX_PARKED = 8
UNLIMITED = 2**31
_MAX_PIPELINE = 1000  # all of a pipeline is written before any of it is read
_DISCOVERY_INTERVAL = 5
_SHUN_TIME = 30  # how long a node that has failed is passed over, even if Sentinel names it


def is_unreachable(error: object) -> bool:
    """Tell a server that cannot serve from one that refuses, as it does a wrong password."""
    if isinstance(error, redis.ResponseError):
        return isinstance(error, redis.exceptions.ClusterDownError) or str(error).startswith("UNCERTAIN")
    if isinstance(error, redis.ConnectionError):
        return not isinstance(error, redis.AuthenticationError) and str(error) != "Too many connections"
    return isinstance(error, redis.TimeoutError)


def cannot_store(error: object) -> bool:
    """Tell whether a caller must do without the server, because it is away or its memory is full."""
    return is_unreachable(error) or isinstance(error, redis.exceptions.OutOfMemoryError)


class Link(ABC):
    """The connections to one node or cluster. A node is named by its URL."""

    _default_pool: ClassVar[Any]

    def __init__(self, urls: Sequence[str], settings: Settings, options: Mapping[str, Any]) -> None:
        if not urls:
            raise ValueError("at least one URL is needed, such as redis://127.0.0.1:6379")
        self._options = {"protocol": 2, **options}
        self._pool_class = self._options.pop("pool_class", self._default_pool)
        if self._pool_class is self._default_pool:
            self._options.setdefault("max_connections", UNLIMITED)  # redis-py 8 would fail the 101st thread
        self._pools: dict[tuple[str, float], Any] = {}
        self._timeout = settings.reply_timeout
        self._breaker = Breaker(probe_time=settings.reply_timeout)
        self._master_name = settings.sentinel
        self._sentinels = list(urls) if settings.sentinel else []
        self._nodes = [] if settings.sentinel else list(urls)
        self._failed_at: dict[str, float] = {}
        self._next_discovery = 0.0
        self._outdated: set[str] = set()  # only a blocking link has any
        self._deleting = threading.Lock()
        for url in urls:
            _check_address(url)
            pool = self._pool_class.from_url(url, **self._options)
            pool.connection_class(**pool.connection_kwargs)  # fails for an unknown option; does not connect

    @abstractmethod
    async def _exchange(self, pool: Any, commands: Sequence[Command]) -> list[Any]:
        """Send a pipeline and return its replies, with an exception in place of each error reply."""

    @abstractmethod
    async def _disconnect(self, pool: Any) -> None: ...

    async def close(self) -> None:
        for pool in list(self._pools.values()):
            await self._disconnect(pool)

    def pool(self, node: str, patience: float = 0) -> Any:
        """Return the pool for commands that the server may hold back for `patience` seconds.

        So waits have a pool of their own. In the usual one they would starve the fills that they wait for.
        """
        pool = self._pools.get((node, patience))
        if pool is None:
            timeout = self._timeout
            pool = self._pool_class.from_url(node, **self._options)
            if node in self._sentinels:
                timeout /= 3  # a Sentinel answers from memory, even during an election
                pool.connection_kwargs["db"] = 0
            pool.connection_kwargs.update(socket_timeout=timeout + patience, socket_connect_timeout=timeout)
            pool = self._pools.setdefault((node, patience), pool)
        return pool

    async def send(self, commands: Sequence[Command], *, patience: float = 0, insist: bool = True) -> list[Any]:
        """Run commands that are safe to repeat. Return a reply or a redis-py exception for each."""
        replies: list[Any] = []
        try:
            for start in range(0, len(commands), _MAX_PIPELINE):
                run = functools.partial(self._run, commands=commands[start : start + _MAX_PIPELINE], patience=patience)
                replies += await self.attempt(run, insist=insist, repeat=not patience)
        except redis.RedisError as error:
            replies += [error] * (len(commands) - len(replies))
        return replies

    async def attempt(self, operation: Callable[[str], Awaitable[T]], *, insist: bool = True, repeat: bool = True) -> T:
        """Run an operation on the first node that can serve.

        A caller who can do without the server does not insist, and is spared the timeouts of one that
        is known to be away.
        """
        if not (insist or self._breaker.allow()):
            raise redis.ConnectionError("Corral was unreachable a moment ago")
        try:
            result = await self._try_nodes(operation, repeat)
        except redis.RedisError as error:
            if is_unreachable(error) and self._breaker.fail():
                log.warning("Corral is unreachable, so requests go to the origin: %s", error)
            raise
        if self._breaker.succeed():
            log.info("Corral is reachable again")
        return result

    async def _try_nodes(self, operation: Callable[[str], Awaitable[T]], repeat: bool) -> T:
        if self._sentinels and (not self._nodes or time.monotonic() >= self._next_discovery):
            await self._discover()
        nodes = self._nodes
        # A lone address gets a second try, since it may be a load balancer's. A silent node does not.
        untried = nodes * 2 if len(nodes) == 1 else list(nodes)
        give_up = time.monotonic() + 1.5 * self._timeout
        while True:
            node = untried.pop(0)
            try:
                if self._outdated:
                    await self._delete_outdated(node)
                return await operation(node)
            except redis.RedisError as error:
                if not is_unreachable(error):
                    raise
                self._failed_at[node] = time.monotonic()
                self._nodes = _put_last(self._nodes, node)
                silent_again = isinstance(error, redis.TimeoutError) and node in untried
                if not repeat or not untried or silent_again or time.monotonic() > give_up:
                    raise

    async def _delete_outdated(self, node: str) -> None:
        """Delete the keys that wait, one thread at a time, or a slow thread's DEL could follow a newer write."""
        if not self._deleting.acquire(timeout=self._timeout):
            raise redis.TimeoutError("Timeout waiting for the keys of dropped writes to be deleted")
        try:
            keys = list(self._outdated)
            for start in range(0, len(keys), _MAX_PIPELINE):
                chunk = keys[start : start + _MAX_PIPELINE]
                await self._run(node, [("DEL", key) for key in chunk])
                self._outdated.difference_update(chunk)
        finally:
            self._deleting.release()

    async def _run(self, node: str, commands: Sequence[Command], patience: float = 0) -> list[Any]:
        """Exchange a pipeline with one node, and raise if that cannot serve."""
        replies = await self._exchange(self.pool(node, patience), commands)
        for reply in replies:
            if isinstance(reply, Exception) and is_unreachable(reply):
                raise reply
        return replies

    async def _discover(self) -> None:
        """Learn the nodes from the first Sentinel that knows them. Those known so far stay if none does."""
        self._next_discovery = time.monotonic() + _DISCOVERY_INTERVAL
        failure: Exception | None = None
        for sentinel in self._sentinels:
            try:
                nodes = await self._ask_sentinel(sentinel)
            except redis.RedisError as error:
                self._sentinels = _put_last(self._sentinels, sentinel)
                if failure is None or not is_unreachable(error):
                    failure = error
            else:
                long_ago = time.monotonic() - _SHUN_TIME
                self._nodes = sorted(nodes, key=lambda node: max(self._failed_at.get(node, long_ago), long_ago))
                return
        if failure and not self._nodes:
            raise failure

    async def _ask_sentinel(self, sentinel: str) -> list[str]:
        """Return the leader and then the followers, with the scheme, user and database of the Sentinel's URL."""
        name = str(self._master_name)
        questions = [("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name), ("SENTINEL", "REPLICAS", name)]
        leader, followers = await self._exchange(self.pool(sentinel), questions)
        if leader is None:
            raise redis.ResponseError(f"Sentinel knows no master named {name!r}")
        for reply in (leader, followers):
            if isinstance(reply, Exception):
                raise redis.ConnectionError(str(reply)) if str(reply).startswith("IDONTKNOW") else reply
        addresses = [leader]
        for follower in followers:
            fields = follower if isinstance(follower, dict) else dict(zip(follower[::2], follower[1::2], strict=True))
            addresses.append((fields[b"ip"], fields[b"port"]))
        return [with_address(sentinel, host.decode(), int(port)) for host, port in addresses]


def _check_address(url: str) -> None:
    """Refuse a URL whose password has spilled into its address. urllib's own error would quote the password."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme == "unix" or (parts.port != 0 and "@" not in parts.path + parts.fragment)
    except ValueError:
        sound = False
    if not sound:
        raise ValueError("a URL has no valid host and port; in a password, write / ? # as %2F %3F %23")


def with_address(url: str, host: str, port: int) -> str:
    """Return the URL with another host and port."""
    parts = urlsplit(url)
    user, at, _ = parts.netloc.rpartition("@")
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return parts._replace(netloc=user + at + address).geturl()


def _put_last(urls: list[str], last: str) -> list[str]:
    return sorted(urls, key=lambda url: url == last)
