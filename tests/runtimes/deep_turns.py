# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: deep_turns.py SECONDS. Two callers take turns to reach their own leaf through 900 functions."""
import sys
import time

LINKS = 900


def spin():
    finish = time.thread_time() + 0.01
    while time.thread_time() < finish:
        for _ in range(1000):
            pass


def nap():
    time.sleep(0.01)


def to_spin(chain):
    chain(spin)


def to_nap(chain):
    chain(nap)


def main():
    names = {f"link_{LINKS}": lambda leaf: leaf()}
    source = "".join(f"def link_{n}(leaf): link_{n + 1}(leaf)\n" for n in range(LINKS))
    exec(compile(source, "links.py", "exec"), names)
    print("ready", flush=True)
    finish = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < finish:
        to_spin(names["link_0"])
        to_nap(names["link_0"])


main()
