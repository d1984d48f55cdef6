# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: thirds.py SECONDS [FIFO]. Spends them in each of a loop, zlib and a sleep, once FIFO closes."""
import os
import sys
import time
import zlib

DATA = os.urandom(10000)
ROUNDS = 4


def interpret(seconds):
    total, until = 0, time.thread_time() + seconds
    while time.thread_time() < until:
        for number in range(2000):
            total += number * number


def compress(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        zlib.compress(DATA)


def rest(seconds):
    time.sleep(seconds)


def main():
    share = float(sys.argv[1]) / ROUNDS
    for fifo in sys.argv[2:]:
        interpret(0.005)
        compress(0.002)
        os.read(os.open(fifo, os.O_RDONLY), 1)
    for _ in range(ROUNDS):
        for part in (interpret, compress, rest):
            part(share)


main()
