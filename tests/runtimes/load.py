# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: load.py CLIENTS REQUESTS. Calls web.sock, and meanwhile answers slow.sock slowly."""
import os
import socket
import sys
import threading
import time


def answer(connection):
    with connection:
        time.sleep(0.05)
        connection.sendall(b"stock: 12\n")


def serve(listener):
    while True:
        threading.Thread(target=answer, args=(listener.accept()[0],)).start()


def call():
    for _ in range(int(sys.argv[2])):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect("web.sock")
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            if b" 200 " in connection.makefile("rb").read():
                os.write(1, b"served 1\n")


slow = socket.create_server("slow.sock", family=socket.AF_UNIX)
threading.Thread(target=serve, args=(slow,), daemon=True).start()
clients = [threading.Thread(target=call) for _ in range(int(sys.argv[1]))]
for client in clients:
    client.start()
for client in clients:
    client.join()
os.unlink("slow.sock")
