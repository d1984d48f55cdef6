# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: deep.py DEPTH FUNCTIONS spin|rest SECONDS. The functions call each other in a ring."""
import sys
import time

DEPTH, FUNCTIONS = int(sys.argv[1]), int(sys.argv[2])
TEMPLATE = """
def link_{0}(left):
    return link_{1}(left - 1) if left else bottom()
"""


def bottom():
    if sys.argv[3] == "rest":
        time.sleep(float(sys.argv[4]))
    finish = time.process_time() + float(sys.argv[4])
    while sys.argv[3] == "spin" and time.process_time() < finish:
        for _ in range(10000):
            pass


def main():
    source = "".join(TEMPLATE.format(n, (n + 1) % FUNCTIONS) for n in range(FUNCTIONS))
    names = {"bottom": bottom}
    exec(compile(source, "links.py", "exec"), names)
    sys.setrecursionlimit(DEPTH + 100)
    names["link_0"](DEPTH - 1)


main()
