"""The calls that follow a write to the database."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from ._link import Command
from ._runtime import Runtime
from ._settings import checked_tags

Done = TypeVar("Done")

_PREFIX_TIME = 600  # the server visits every key


async def write(runtime: Runtime, commands: Sequence[Command], patience: float = 0) -> None:
    """Run commands, and raise the first error."""
    if patience:
        await write(runtime, [("PING",)])  # a server that is away shows within the usual time
    for reply in await runtime.send(commands, patience=patience):
        if isinstance(reply, Exception):
            raise reply


def tag_commands(name: str, prefix: str, tags: Sequence[str]) -> list[Command]:
    return [(name, *(prefix + tag for tag in checked_tags(tags)))] if tags else []


class Writes(ABC, Generic[Done]):
    """Call these after the transaction commits. They raise if Corral is unreachable, and are safe to repeat."""

    _prefix: str

    @abstractmethod
    def _write(self, commands: Sequence[Command], patience: float = 0) -> Done: ...

    def delete(self, *keys: str) -> Done:
        """Drop values. A load that began earlier cannot bring them back."""
        return self._write([("DEL", self._prefix + key) for key in keys])

    def invalidate(self, *keys: str) -> Done:
        """Turn values stale. Readers get them until one has reloaded them."""
        return self._write([("INVALIDATE", self._prefix + key) for key in keys])

    def delete_tags(self, *tags: str) -> Done:
        """Delete all that carries one of the tags."""
        return self._write(tag_commands("TAG.DEL", self._prefix, tags))

    def invalidate_tags(self, *tags: str) -> Done:
        """Invalidate all that carries one of the tags."""
        return self._write(tag_commands("TAG.INVALIDATE", self._prefix, tags))

    def delete_prefix(self, prefix: str) -> Done:
        """Delete every key that begins with `prefix`. Among millions of keys that takes seconds."""
        return self._write([("PREFIX.DEL", self._prefix + prefix)], _PREFIX_TIME)

    def invalidate_prefix(self, prefix: str) -> Done:
        """Invalidate every key that begins with `prefix`."""
        return self._write([("PREFIX.INVALIDATE", self._prefix + prefix)], _PREFIX_TIME)

    def announce(self, key: str, filter_name: str, item: str) -> Done:
        """Say that a row was inserted: add its id to the guard's filter, and forget that it was missing."""
        return self._write([("BF.ADD", filter_name, item), ("DEL", self._prefix + key)])
