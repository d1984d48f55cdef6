# SPDX-License-Identifier: GPL-2.0-or-later
"""A small program whose time goes on its own code, a library and a sleep. It times each."""
import json
import time

ORDERS = [{"id": number, "lines": list(range(20))} for number in range(200)]


def price(until):
    total = 0
    while time.monotonic() < until:
        for number in range(20000):
            total += number * number % 7


def export(until):
    while time.monotonic() < until:
        json.dumps(ORDERS, indent=1)


def rest(until):
    time.sleep(until - time.monotonic())


for step, seconds in (price, 0.5), (export, 0.3), (rest, 0.2):
    start = time.monotonic_ns()
    step(time.monotonic() + seconds)
    print(step.__name__, time.monotonic_ns() - start)
