"""Is unready while its database does not answer."""

import os
import socket
import time

import serving

address = os.environ["DB_HOST"], int(os.environ["DB_PORT"])
password = os.environ["DB_PASSWORD"]
log = serving.start("catalog", 8080)
thumbnails = b"x" * (int(os.environ.get("THUMBNAIL_CACHE_MB", "1")) << 20)

while True:
    try:
        with socket.create_connection(address, timeout=3) as connection:
            connection.sendall(f"AUTH {password}\r\n".encode())
            reply = connection.recv(200).decode().strip()
            if reply != "+OK":
                raise PermissionError(reply.lstrip("-"))
        serving.ready.set()
        log.info("synced products")
    except OSError as error:
        serving.ready.clear()
        log.error("cannot reach the database at %s:%d: %s", *address, error)
    time.sleep(3)
