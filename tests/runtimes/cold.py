# SPDX-License-Identifier: GPL-2.0-or-later
"""One thread runs and one sleeps, both far from where they began."""
import threading
import time


def down(depth, innermost):
    return down(depth - 1, innermost) if depth else innermost()


def running():
    while True:
        sum(range(1000))


def sleeping():
    time.sleep(1e6)


threading.Thread(target=down, args=(60, sleeping), name="sleeper").start()
print("ready", flush=True)
down(60, running)
