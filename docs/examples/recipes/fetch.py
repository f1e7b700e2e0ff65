import time
import uuid
from collections.abc import Callable
from typing import Any

from redis import Redis


def fetch(r: Redis, key: str, ttl: float, load: Callable[[float], bytes | None], timeout: float = 10) -> bytes | None:
    """Return key's value, or None if it has no row. load is given the seconds that it may take."""

    def call(command: str, *args: str | bytes | float) -> Any:
        # Bytes, whatever decode_responses says.
        return r.execute_command(command, key, *args, NEVER_DECODE=True)  # type: ignore[no-untyped-call]

    deadline, pause, call_id = time.monotonic() + timeout, 0.02, uuid.uuid4().hex
    value: bytes | None
    while True:  # No WAIT: waiters would fill the pool.
        status, value, token = call("GETORLOCK", "LOCK", 3, "ID", call_id)
        if status != b"RETRY":
            break
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {key}")
        time.sleep(pause)
        pause = min(2 * pause, 0.2)
    if token is None:  # HIT, STALE or ABSENT
        return value
    try:  # LOAD or REFRESH
        value = load(3)
    except Exception as error:
        call("UNLOCK", token, "FAILED", str(error))
        if status == b"REFRESH":
            return value
        raise
    if value is None:
        call("FILLABSENT", token)
    else:
        call("FILL", token, value, ttl)
    return value
