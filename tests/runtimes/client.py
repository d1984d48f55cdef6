# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: client.py ROUNDS [fastcgi]. Each round asks web.sock for three quick pages and a slow one."""
import os
import re
import socket
import struct
import sys

BEGIN, PARAMETERS, INPUT = 1, 4, 5


def fastcgi_record(kind, body=b""):
    return struct.pack(">BBHHH", 1, kind, 1, len(body), 0) + body


def fastcgi_request(path):
    script = os.path.join(os.path.dirname(os.path.abspath(__file__)), "page.php")
    variables = {"REQUEST_METHOD": "GET", "REQUEST_URI": path, "SCRIPT_FILENAME": script}
    pairs = b"".join(struct.pack(">II", len(name) | 1 << 31, len(value.encode()) | 1 << 31)
                     + (name + value).encode() for name, value in variables.items())
    return (fastcgi_record(BEGIN, struct.pack(">H6x", 1)) + fastcgi_record(PARAMETERS, pairs)
            + fastcgi_record(PARAMETERS) + fastcgi_record(INPUT))


def http_request(path):
    return f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode()


def main():
    request = fastcgi_request if sys.argv[2:] else http_request
    for path in ["/quick", "/quick", "/quick", "/slow"] * int(sys.argv[1]):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect("web.sock")
            connection.sendall(request(path))
            took = re.search(rb"took (\d+)", connection.makefile("rb").read())
            print(f"served 1\n{path[1:]}_ns {int(took[1])}")


main()
