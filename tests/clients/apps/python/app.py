"""A Django site for the conformance suite. CACHE_KIND says which of the package's caches it reads through."""

import json
import os
import threading
import time

from corral_cache import OriginDownError
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import JsonResponse
from django.urls import path

from origin import OriginFailureError, OriginRefusalError
from stores import STORES

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"])

Store = STORES[os.environ["CACHE_KIND"]]
stores = {}
stores_lock = threading.Lock()


def store_for(config):
    with stores_lock:
        if config["name"] not in stores:
            stores[config["name"]] = Store(config)
        return stores[config["name"]]


def describe(error):
    kinds = {OriginFailureError: "failure", OriginRefusalError: "ordinary", OriginDownError: "origin_down"}
    return {"error": {"kind": kinds.get(type(error), "other"), "text": str(error)}}


def answer(call):
    store = store_for(call["config"])
    if call["op"] != "time":
        return {"values": getattr(store, call["op"])(call)}
    fetch = store.prepare(call)
    fetch()
    began = time.perf_counter()
    for _ in range(call["count"]):
        fetch()
    return {"seconds": time.perf_counter() - began}


async def answer_async(call):
    store = store_for(call["config"])
    if call["op"] != "time":
        return {"values": await getattr(store, call["op"])(call)}
    fetch = store.prepare(call)
    await fetch()
    began = time.perf_counter()
    for _ in range(call["count"]):
        await fetch()
    return {"seconds": time.perf_counter() - began}


def view(request):
    try:
        return JsonResponse(answer(json.loads(request.body)))
    except Exception as error:
        return JsonResponse(describe(error))


async def async_view(request):
    try:
        return JsonResponse(await answer_async(json.loads(request.body)))
    except Exception as error:
        return JsonResponse(describe(error))


urlpatterns = [path("", async_view if Store.is_async else view)]
application = get_asgi_application() if Store.is_async else get_wsgi_application()
