"""The few things that threads and asyncio do differently.

The package's logic is written once, as coroutines that wait only through a `Runtime`. Under `Threads`
every such wait blocks, so a coroutine never suspends, and `run_blocking` runs it without an event loop.
"""

import asyncio
import contextlib
import contextvars
import inspect
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

from ._link import MAX_PARKED, Command, Link

T = TypeVar("T")
Work = Callable[["Runtime"], Coroutine[Any, Any, None]]


class StopIterationError(Exception):
    """Carries a loader's StopIteration, which Python would replace on its way out of a coroutine."""


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    except StopIterationError as carrier:
        raise carrier.args[0] from None
    raise AssertionError("a blocking coroutine has suspended")


class Runtime(ABC):
    def __init__(self, link: Link) -> None:
        self.link = link

    def send(self, commands: Sequence[Command], *, patience: float = 0, insist: bool = True) -> Awaitable[list[Any]]:
        return self.link.send(commands, patience=patience, insist=insist)

    async def detach(self, work: Coroutine[Any, Any, T]) -> T:
        """Await work that should go on even if this caller is cancelled."""
        return await work

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def wait(self, signal: Future[Any], seconds: float) -> None:
        """Return when the signal is done or the time is up."""

    @abstractmethod
    async def call(self, loader: Callable[[], Any], seconds: float) -> Any:
        """Run a loader, and interrupt it after that long if that is possible."""

    @abstractmethod
    def spawn(self, work: Work) -> None:
        """Start work beside the caller, with the caller's context variables."""


class Threads(Runtime):
    """A loader runs on its caller's thread, and so with that thread's database connection."""

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251 - there is no event loop

    async def wait(self, signal: Future[Any], seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            signal.result(seconds)

    async def call(self, loader: Callable[[], Any], seconds: float) -> Any:
        try:
            return loader()
        except StopIteration as error:
            raise StopIterationError(error) from None

    def spawn(self, work: Work) -> None:
        run = contextvars.copy_context().run
        threading.Thread(target=run, args=(run_blocking, work(self)), name="corral", daemon=True).start()


class Tasks(Runtime):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._tasks: set[asyncio.Task[Any]] = set()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, signal: Future[Any], seconds: float) -> None:
        waiter = asyncio.wrap_future(signal)
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            waiter.cancel()

    async def call(self, loader: Callable[[], Any], seconds: float) -> Any:
        async with asyncio.timeout(seconds):
            return await loader()

    def spawn(self, work: Work) -> None:
        self._start(work(self))

    async def detach(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.shield(self._start(work))

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)  # the loop itself keeps only a weak reference
        task.add_done_callback(self._tasks.discard)
        return task

    async def cancel_all(self) -> None:
        await asyncio.sleep(0)  # a task that is cancelled before its first step cannot give its locks back
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


class TasksOnAnyLoop(Tasks):
    """Serves tasks through a blocking link, and leaves nothing behind on their loop.

    Django needs that: under WSGI each async view gets a loop of its own, which ends with the request.
    """

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._threads = Threads(link)
        self._senders = ThreadPoolExecutor(4 * MAX_PARKED, thread_name_prefix="corral")

    async def send(self, commands: Sequence[Command], *, patience: float = 0, insist: bool = True) -> list[Any]:
        def send() -> list[Any]:
            return run_blocking(self.link.send(commands, patience=patience, insist=insist))

        return await asyncio.get_running_loop().run_in_executor(self._senders, send)

    async def detach(self, work: Coroutine[Any, Any, T]) -> T:
        return await work

    def spawn(self, work: Work) -> None:
        self._threads.spawn(work)


async def resolve(value: Any) -> Any:
    """Await what a loader has returned, if it can be awaited."""
    return await value if inspect.isawaitable(value) else value
