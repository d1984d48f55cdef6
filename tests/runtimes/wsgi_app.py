# SPDX-License-Identifier: GPL-2.0-or-later
"""A WSGI application."""
import time


def compute():
    total = 0
    for number in range(20000):
        total += number
    return total


def application(_environment, start_response):
    body = str(compute()).encode()
    time.sleep(0.05)
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
