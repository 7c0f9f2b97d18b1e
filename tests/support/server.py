"""An HTTP server on loopback that serves a folder, and fails on request."""

import threading
from collections import Counter
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.path = urlsplit(self.path).path  # as a proxy, it is sent whole addresses
        if self.path.startswith(tuple(self.server.forbidden)):
            return self.send_error(403)
        return super().do_GET()

    def copyfile(self, source, output):
        content = source.read()
        if self.server.cuts[self.path] > 0:
            self.server.cuts[self.path] -= 1
            content = content[: len(content) // 2]
        output.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """Yields a server with its `url` and the `requests` it got.

    `cuts` says how often each path breaks off. Paths that start with one of `forbidden` answer 403.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=str(folder)))
    server.url, server.requests, server.cuts = f"http://127.0.0.1:{server.server_port}", [], Counter()
    server.forbidden = []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
