import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from redis import Redis

from fetch import fetch

mode, port, origin, key, timeout, callers = sys.argv[1:]
r = Redis("127.0.0.1", int(port), decode_responses=mode == "decode")


def load(seconds: float) -> bytes | None:
    connection = HTTPConnection(origin.removeprefix("http://"), timeout=seconds)
    connection.request("GET", "/")
    response = connection.getresponse()
    if response.status == 500:
        raise OSError(response.reason)
    return None if response.status == 404 else response.read()


def outcome(_: int) -> str:
    try:
        value = fetch(r, key, 600, load, float(timeout))
    except Exception as error:  # noqa: BLE001
        return f"error {error}"
    return "absent" if value is None else f"value {value.hex()}"


with ThreadPoolExecutor(int(callers)) as pool:
    print(*pool.map(outcome, range(int(callers))), sep="\n")
