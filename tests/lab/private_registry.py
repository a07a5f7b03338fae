"""A registry front that serves the real registry's images to one user.

    private_registry.py HOST PORT UPSTREAM USER:PASSWORD
"""

import base64
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOST, PORT, UPSTREAM, LOGIN = sys.argv[1:]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.headers["Authorization"] == "Basic " + base64.b64encode(LOGIN.encode()).decode():
            self.send_response(307)
            self.send_header("Location", f"http://{UPSTREAM}{self.path}")
        else:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="registry"')
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        pass


ThreadingHTTPServer((HOST, int(PORT)), Handler).serve_forever()
