# SPDX-License-Identifier: GPL-2.0-or-later
"""Computes and sleeps by turns. Each SIGUSR1 prints how long it has spent on each."""
import signal
import time

SPENT = {"compute": 0, "rest": 0}


def compute():
    total, until = 0, time.monotonic() + 0.02
    while time.monotonic() < until:
        for number in range(200):
            total += number * number


def rest():
    time.sleep(0.02)


def tell(*_):
    for name, ns in SPENT.items():
        print(f"{name}_ns {ns}", flush=True)


signal.signal(signal.SIGUSR1, tell)
print("ready", flush=True)
while True:
    for part in (compute, rest):
        start = time.monotonic_ns()
        part()
        SPENT[part.__name__] += time.monotonic_ns() - start
