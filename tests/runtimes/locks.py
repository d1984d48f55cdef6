# SPDX-License-Identifier: GPL-2.0-or-later
"""Threads that hold the GIL, wait for it, run without it and wait for input; then collections."""
import gc
import os
import threading
import time
import zlib

DATA = os.urandom(100000)


def interpret():
    until = time.thread_time() + 0.06
    while time.thread_time() < until:
        for _ in range(2000):
            pass


def compress():
    until = time.thread_time() + 0.06
    while time.thread_time() < until:
        zlib.compress(DATA)


def read(descriptor):
    os.read(descriptor, 1)


def collect():
    started = time.thread_time_ns()
    gc.collect()
    print("collect_ns", time.thread_time_ns() - started)


class Lingers:
    """Holds a collection open while another thread runs."""

    def __del__(self):
        run_all(bystander=interpret)


def run_all(**targets):
    threads = [threading.Thread(target=target, name=name) for name, target in targets.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def main():
    output, source = os.pipe()
    reader = threading.Thread(target=read, args=(output,), name="reader")
    reader.start()
    run_all(holder_1=interpret, holder_2=interpret, compressor=compress)
    os.write(source, b"x")
    reader.join()

    gc.disable()
    kept = [[] for _ in range(100000)]
    for _ in range(4):
        collect()
    del kept
    cycle = Lingers()
    cycle.me = cycle
    del cycle
    gc.collect()


main()
