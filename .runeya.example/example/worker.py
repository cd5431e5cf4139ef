"""A worker with no port: a line in its log says when it is ready."""

import itertools
import os
import time
from urllib.error import HTTPError

import shop
import tracing

ITEMS = ["tea", "bread", "olives", "honey", "saffron", "lentils", "figs"]

log = shop.start("worker")
api = os.environ["API_URL"]
log.info("taking orders to %s", api)
for item in itertools.cycle(ITEMS):
    try:
        with tracing.span(f"order {item}"):
            order = shop.post(f"{api}/orders", {"item": item})["order"]
            shop.post(f"{api}/ship", {"order": order})
        log.info("shipped order %d: %s", order, item)
    except HTTPError as refusal:
        log.warning("no %s today: the API says %d", item, refusal.code)
    except OSError:
        log.exception("can't reach the API")
    time.sleep(float(os.environ["ORDER_PAUSE"]))
