"""Two servers that run in a thread of the benchmark: one for the nodes' logs, and a slow link to the lab."""

import asyncio
import contextlib
import re
import ssl
import threading
from collections.abc import Awaitable, Callable

from lab import HOST_IP, credentials, tls

LATENCY = 0.05
LOG = "".join(f"2025-01-01T00:00:00Z INFO loading part {number} of the catalogue\n" for number in range(200))
LOG += "2025-01-01T00:00:01Z FATAL dial tcp: lookup db.example.com: i/o timeout\n"

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


def serve(handle: Handler, address: str, context: ssl.SSLContext | None = None) -> int:
    """Returns the port."""

    async def until_closed(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
            await handle(reader, writer)

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(asyncio.start_server(until_closed, address, ssl=context), loop).result()
    return int(server.sockets[0].getsockname()[1])


def serve_logs() -> int:
    """Stands in for the kubelets, since one machine cannot run a thousand crashing containers."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while head := await reader.readuntil(b"\r\n\r\n"):
            log = f"starting {head.split(b'/')[3].decode()}\n{LOG}"
            writer.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(log)}\r\n\r\n{log}".encode())

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority = credentials()[1]
    context.load_cert_chain(authority.with_name("tls.crt"), authority.with_name("tls.key"))
    return serve(answer, HOST_IP, context)


class Link:
    """Delays each request by one round trip, and each new connection by two more, for TCP and TLS. It logs in itself."""

    def __init__(self) -> None:
        self.reset()
        self.url = f"http://127.0.0.1:{serve(self.relay, '127.0.0.1')}"

    def reset(self) -> None:
        self.requests: list[str] = []
        # The longest run of requests of which each was sent after the one before was answered.
        self.in_a_row = 0

    async def relay(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        address, _, token = credentials()
        host, port = address.split(":")
        opening = asyncio.open_connection(host, int(port), ssl=tls())
        place = self.in_a_row + 1
        (server, to_server), _ = await asyncio.gather(opening, asyncio.sleep(2 * LATENCY))

        async def pass_replies() -> None:
            with contextlib.suppress(OSError), contextlib.closing(to_client):
                while data := await server.read(1 << 20):
                    if data.startswith(b"HTTP/1.1 "):
                        self.in_a_row = max(self.in_a_row, place)
                    to_client.write(data)
                    await to_client.drain()

        replies = asyncio.create_task(pass_replies())
        try:
            head = await client.readuntil(b"\r\n\r\n")
            while True:
                self.requests.append(head.split(b" HTTP/", 1)[0].decode())
                length = re.search(rb"(?i)\ncontent-length: (\d+)", head)
                body = await client.readexactly(int(length[1]) if length else 0)
                await asyncio.sleep(LATENCY)
                to_server.write(head[:-2] + f"Authorization: Bearer {token}\r\n\r\n".encode() + body)
                head = await client.readuntil(b"\r\n\r\n")
                place = self.in_a_row + 1
        finally:
            replies.cancel()
            to_server.close()
