"""Cached reads through Corral: however many callers miss a key, one of them loads it."""

from ._cache import AsyncCache, Cache
from ._errors import CorralError, CycleError, NotFoundError, OriginDownError, WaitTimeoutError
from ._scope import add_tags, for_key
from ._settings import FOREVER, Serializer

__all__ = [
    "FOREVER",
    "AsyncCache",
    "Cache",
    "CorralError",
    "CycleError",
    "NotFoundError",
    "OriginDownError",
    "Serializer",
    "WaitTimeoutError",
    "add_tags",
    "for_key",
]
