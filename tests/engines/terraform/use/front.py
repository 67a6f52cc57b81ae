"""A loopback endpoint in front of the emulator, which can deny, hold or answer chosen calls itself."""

import json
import re
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

DENY, HANG = "deny", "hang"
DENIAL = b"<Response><Errors><Error><Code>UnauthorizedOperation</Code><Message>no</Message></Error></Errors></Response>"


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        named = re.search(rb"Action=(\w+)", body)
        call = named[1].decode() if named else self.headers.get("X-Amz-Target", self.path).rpartition(".")[2]
        is_ours = "Botocore" in self.headers["User-Agent"]  # the provider's calls always pass
        self.server.calls += [call] if is_ours else []
        answer = next((given for part, given in self.server.answers.items() if is_ours and part in call), None)
        if answer == HANG:
            self.server.closing.wait()
            return
        status, content, headers = (403, DENIAL, []) if answer == DENY else (200, json.dumps(answer).encode(), [])
        if answer is None:
            emulator = HTTPConnection(self.server.emulator)
            emulator.request(self.command, self.path, body, dict(self.headers))
            reply = emulator.getresponse()
            status, content, headers = reply.status, reply.read(), reply.getheaders()
            emulator.close()
        with suppress(ConnectionError):
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = forward


@contextmanager
def front_of(emulator, **answers):
    """Each answer is for the calls with that in their name: DENY, HANG or a JSON reply. `calls` lists botocore's."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.emulator, server.answers = emulator.endpoint.removeprefix("http://"), answers
        server.calls, server.closing, server.url = [], Event(), f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
