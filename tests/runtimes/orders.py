# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: orders.py ROUNDS REST-SECONDS. A fixed amount of a service's work, about 15 frames deep."""
import sys
import time


class Order:
    def __init__(self, number):
        self.lines = [(f"item {line}", number % 7 + line) for line in range(10)]

    def total(self):
        return sum(price for _, price in self.lines)

    def render(self):
        return ", ".join(f"{name}: {price}" for name, price in sorted(self.lines, reverse=True))


def handle(number):
    order = Order(number)
    return f"{order.render()} = {order.total()}"


def logs(inner):
    def logged(number):
        return inner(number)
    return logged


def guards(inner):
    def guarded(number):
        return inner(number)
    return guarded


def main():
    application = handle
    for _ in range(5):
        application = logs(guards(application))
    for rest, share in (0, 7), (int(sys.argv[2]), 3), (0, 10):
        time.sleep(rest)
        started = time.monotonic_ns()
        for number in range(int(sys.argv[1]) * share):
            application(number)
    print("wall_ns", time.monotonic_ns() - started)


main()
