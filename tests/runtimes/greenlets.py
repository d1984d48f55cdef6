# SPDX-License-Identifier: GPL-2.0-or-later
"""Spends equal times in a greenlet and in the one that started it."""
import sys
import time

import greenlet


def spin():
    count = 0
    while count < 20000:
        count += 1


def child():
    while True:
        spin()
        greenlet.getcurrent().parent.switch()


def parent():
    other = greenlet.greenlet(child)
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:
        spin()
        other.switch()


parent()
