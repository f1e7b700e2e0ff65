"""How code inside a loader reaches its load: to add tags, or to fetch a part of the value."""

import contextlib
import random
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ._settings import checked_tags
from ._sharing import Slots


@dataclass
class Basis:
    """What a value is made from."""

    tags: set[str] = field(default_factory=set)
    proven: bool = True  # the server has accepted the fill of every part

    def add(self, tags: Iterable[str], *, proven: bool = True) -> None:
        self.tags.update(tags)
        if not proven:
            self.proven = False


class Loading:
    """One running call of a loader."""

    def __init__(
        self,
        owner: object,
        outer: "Loading | None",
        names: Mapping[str, Any],
        tokens: Mapping[str, bytes],
        tag_prefix: str,
    ) -> None:
        self.owner = owner  # another cache's keys and tokens may belong to another cluster
        self.outer = outer
        self.tag_prefix = tag_prefix
        self.ended = False
        self.place = Slots(1)  # lent to one part at a time, while the server is unreachable
        self.shared = Basis()
        self.own = {name: Basis() for name in names.values()}
        self._keys = names.keys()
        self._grants = list(tokens.items())

    def _outwards(self, owner: object) -> Iterator["Loading"]:
        loading: Loading | None = self
        while loading:
            if loading.owner is owner and not loading.ended:
                yield loading
            loading = loading.outer

    def find_cycle(self, owner: object, keys: Collection[str]) -> str | None:
        """Return one of the keys that this load, or one around it, is loading."""
        return next((key for loading in self._outwards(owner) for key in keys if key in loading._keys), None)

    def inside(self, owner: object) -> tuple[str | bytes, ...]:
        """Return the option of GETORLOCK that names the nearest load with a lock.

        Any key of a batch will do. They may be under different guards, so each question draws anew.
        """
        for loading in self._outwards(owner):
            if loading._grants:
                return ("INSIDE", *random.choice(loading._grants))
        return ()


@dataclass(frozen=True)
class Scope:
    """A loader's work for all its keys, or for one of them."""

    loading: Loading
    basis: Basis

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Scope | None] = ContextVar("corral_cache.scope", default=None)


def current_scope() -> Scope | None:
    """Return the scope of the running loader. A task that outlives its loader is outside it."""
    scope = _current.get()
    return None if scope is None or scope.loading.ended else scope


def add_tags(*tags: str) -> None:
    """Make what is being loaded carry these tags. Outside a loader this does nothing.

    It does not matter whether the row is read before or after. If a tag was deleted since the load
    began, the server refuses the fill.
    """
    checked_tags(tags)
    if scope := current_scope():
        scope.basis.add(scope.loading.tag_prefix + tag for tag in tags)


def for_key(key: object) -> contextlib.AbstractContextManager[None]:
    """In the loader of a batch, give the tags and fetches of a `with` block to one key and not to all."""
    scope = current_scope()
    if scope is None or key not in scope.loading.own:
        return contextlib.nullcontext()
    return Scope(scope.loading, scope.loading.own[key]).entered()
