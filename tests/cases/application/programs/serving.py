"""What the shop's Python services share: a log, and a server for pages and probes."""

import logging
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ready = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/healthz/deep":
            time.sleep(3)
        statuses = {"/": 200, "/healthz": 200, "/healthz/deep": 200, "/ready": 200 if ready.is_set() else 503}
        self.send_response(statuses.get(self.path, 404))
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    def handle_error(self, request: object, client_address: object) -> None:
        """A probe that hangs up is not worth a traceback."""


def start(name: str, port: int) -> logging.Logger:
    logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    threading.Thread(target=Server(("", port), Handler).serve_forever, args=(60,), daemon=True).start()
    log = logging.getLogger(name)
    log.info("listening on port %d", port)
    return log
