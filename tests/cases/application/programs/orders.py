"""Dies with a traceback, which names no address, when shipping fails twice running."""

import os
import time
from urllib.request import urlopen


def book_shipment(url: str, retries: int = 1) -> None:
    for _ in range(retries):
        try:
            urlopen(url, timeout=3).close()
            return
        except OSError:
            time.sleep(2)
    urlopen(url, timeout=3).close()


while True:
    book_shipment(os.environ["SHIPPING_URL"])
    print("booked shipment", flush=True)
    time.sleep(3)
