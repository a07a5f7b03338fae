"""Stays Running and Ready while its calls fail."""

import itertools
import os
import time
from urllib.request import urlopen

import serving

urls = os.environ["INVENTORY_URL"], os.environ["PAYMENTS_URL"]
log = serving.start("checkout", 8080)
serving.ready.set()

for order in itertools.count(1001):
    for url in urls:
        try:
            urlopen(url, timeout=3).close()
        except OSError as error:
            log.error("order %d: GET %s failed: %s", order, url, error)
            break
    else:
        log.info("placed order %d", order)
    time.sleep(3)
