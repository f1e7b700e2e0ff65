"""The loaders: they ask the suite's origin what to do, and do it."""

import asyncio
import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from corral_cache import add_tags
from django.http import Http404

queries = ThreadPoolExecutor(128)


class OriginFailureError(Exception):
    pass


class OriginRefusalError(Http404):
    status_code = 404  # for the caches that do not know Django


def query(origin, keys):
    url = urlsplit(origin)
    connection = http.client.HTTPConnection(url.netloc)
    try:
        connection.request("GET", f"{url.path}?keys={','.join(keys)}")
        return json.load(connection.getresponse())
    finally:
        connection.close()


def load(store, call, keys):
    """Return the values of the keys that have a row."""
    row = query(call["origin"], keys)
    add_tags(*row.get("tags") or ())
    return finish(row, store.fetch(row["inner"]) if row.get("inner") else {})


async def load_async(store, call, keys):
    row = await asyncio.get_running_loop().run_in_executor(queries, query, call["origin"], keys)
    add_tags(*row.get("tags") or ())
    return finish(row, await store.fetch(row["inner"]) if row.get("inner") else {})


def finish(row, parts):
    if row.get("throw"):
        raise (OriginFailureError if row["throw"] == "failure" else OriginRefusalError)(row.get("text"))
    suffix = "".join(part or "" for part in parts.values())
    return {key: value + suffix for key, value in (row.get("values") or {}).items() if value is not None}
