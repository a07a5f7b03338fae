"""Serves a folder's git repositories over HTTP, to one user.

    private_git.py HOST PORT FOLDER USER:PASSWORD
"""

import base64
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOST, PORT, FOLDER, LOGIN = sys.argv[1:]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.headers["Authorization"] != "Basic " + base64.b64encode(LOGIN.encode()).decode():
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            return self.end_headers()
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": FOLDER,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = subprocess.check_output(["/usr/bin/git", "http-backend"], input=body, env=variables)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass


ThreadingHTTPServer((HOST, int(PORT)), Handler).serve_forever()
