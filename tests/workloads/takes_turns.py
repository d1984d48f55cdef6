# SPDX-License-Identifier: GPL-2.0-or-later
# "victim" naps often, and then waits for the GIL, which "hog" has in crunch().
import sys
import threading
import time


def crunch():
    return sum(range(300000))


def hog():
    while True:
        crunch()


def victim():
    while True:
        time.sleep(0.001)


for work in (hog, victim):
    threading.Thread(target=work, name=work.__name__, daemon=True).start()
time.sleep(float(sys.argv[1]))
