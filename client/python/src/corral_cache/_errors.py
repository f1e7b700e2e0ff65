"""The package's exceptions, and its logger."""

import logging

log = logging.getLogger("corral_cache")


class CorralError(Exception):
    """The base of this package's exceptions. A refusal by the server is redis-py's exception instead."""


class NotFoundError(CorralError, LookupError):
    """There is no such row. A loader raises it, and so does `fetch` for as long as that is remembered."""


class OriginDownError(CorralError):
    """The origin was not asked, because another caller's load failed a moment ago."""


class CycleError(CorralError):
    """A loader has fetched a key that it is loading."""


class WaitTimeoutError(CorralError, TimeoutError):
    """The caller has waited `wait_timeout` for another caller's load, or for its own turn."""
