# SPDX-License-Identifier: GPL-2.0-or-later
# An HTTP server on loopback that spends 100 ms on each page. It prints its port.
import http.server
import time


def build_invoice():
    until = time.monotonic() + 0.05
    while time.monotonic() < until:
        sum(range(1000))
    time.sleep(0.05)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        build_invoice()
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print("port", server.server_port, flush=True)
server.serve_forever()
