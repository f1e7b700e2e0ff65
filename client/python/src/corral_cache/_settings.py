"""What users can set, for a whole cache and for one call."""

import math
import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Final, Protocol

Duration = float | timedelta

FOREVER: Final = math.inf
"""A ttl or a stale window that never ends."""

LONGEST = 10 * 365 * 24 * 3600  # the server's limit on a duration, in seconds
_LONGEST_ABSENCE = 60
_LONGEST_TAG = 1024


class Serializer(Protocol):
    """Turns values into bytes and back. The modules `pickle` and `json` both fit."""

    def dumps(self, value: Any, /) -> bytes | str | int: ...

    def loads(self, data: bytes, /) -> Any: ...


@dataclass(frozen=True)
class Settings:
    """The settings of one cache, with their defaults. Times are in seconds."""

    sentinel: str | None = None
    serializer: Serializer = pickle
    ordinary: tuple[type[Exception], ...] = ()
    background: bool = True
    load_timeout: float = 30
    wait_timeout: float = 60
    lock_time: float = 5
    reply_timeout: float = 3
    max_refreshes: int = 16
    max_fallbacks: int = 8

    def __post_init__(self) -> None:
        for name in ("load_timeout", "wait_timeout", "lock_time", "reply_timeout"):
            _check_range(name, getattr(self, name), 0.001, 3600)
        for name in ("max_refreshes", "max_fallbacks"):
            _check_range(name, getattr(self, name), 1, 1_000_000)

    def is_ordinary(self, error: BaseException) -> bool:
        """Tell whether a loader's exception says nothing about the origin's health."""
        if isinstance(error, self.ordinary) or not isinstance(error, Exception):
            return True
        # This is how the HTTP errors of Starlette, FastAPI and Django REST framework give their status.
        status = getattr(error, "status_code", None)
        return isinstance(status, int) and 400 <= status < 500


class Policy:
    """How one call reads and keeps its values.

    It refuses at once what the server would refuse only at the fill, when the origin has done its work.
    """

    __slots__ = ("fresh", "jitter", "stale", "tags", "ttl")

    def __init__(
        self,
        ttl: Duration,
        stale: Duration | None = None,
        jitter: Duration | None = None,
        tags: Iterable[str] = (),
        fresh: bool = False,
    ) -> None:
        self.ttl = _lifetime("ttl", ttl, 0.001)
        self.stale = None if stale is None else _lifetime("stale", stale, 0)
        self.jitter = None if jitter is None else _seconds("jitter", jitter, 0)
        self.tags = checked_tags(tags)
        self.fresh = fresh

    def aging(self) -> list[str]:
        """Return the arguments of FILL that say how long a value is kept."""
        arguments = [spell(self.ttl)]
        if self.stale is not None:
            arguments += ["STALE", spell(self.stale)]
        if self.jitter is not None:
            arguments += ["JITTER", spell(self.jitter)]
        return arguments

    def absence(self) -> str:
        """Return how long a missing row is remembered."""
        return spell(min(self.ttl, _LONGEST_ABSENCE))


def spell(seconds: float) -> str:
    """Write a duration as the server reads it."""
    return "FOREVER" if seconds == FOREVER else f"{round(seconds * 1000)}ms"


def several(name: str, items: Iterable[str]) -> tuple[str, ...]:
    """Collect strings, and refuse a bare one, which would be taken letter by letter."""
    if isinstance(items, str):
        raise TypeError(f"{name} must be a list of strings, not one string")
    return tuple(items)


def checked_tags(tags: Iterable[str]) -> tuple[str, ...]:
    if not tags:
        return ()
    tags = several("tags", tags)
    for tag in tags:
        if not isinstance(tag, str):
            raise TypeError(f"a tag must be a string, not {type(tag).__name__}")
        _check_range("the length of a tag", len(tag.encode()), 1, _LONGEST_TAG)
    return tags


def _lifetime(name: str, duration: Duration, least: float) -> float:
    if isinstance(duration, (int, float)) and (least <= duration <= LONGEST or duration == FOREVER):
        return duration
    return _seconds(name, duration, least)


def _seconds(name: str, duration: Duration, least: float) -> float:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    _check_range(name, seconds, least, LONGEST)
    return seconds


def _check_range(name: str, number: float, least: float, most: float) -> None:
    if not isinstance(number, (int, float)):
        raise TypeError(f"{name} must be a number, not {type(number).__name__}")
    if not least <= number <= most:
        raise ValueError(f"{name} is {number}; it must be from {least} to {most}")
