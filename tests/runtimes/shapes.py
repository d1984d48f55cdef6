# SPDX-License-Identifier: GPL-2.0-or-later
"""Spins at the end of many kinds of stack, and prints each as Python itself sees it."""
import asyncio
import ctypes
import os
import sys
import threading
import time


def spin():
    frames, frame = [], sys._getframe(1)
    while frame:
        file = os.path.basename(frame.f_code.co_filename)
        name = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)
        frames.insert(0, f"{name} ({file}:{frame.f_lineno})")
        frame = frame.f_back
    thread = threading.current_thread()
    name = "main" if thread is threading.main_thread() else thread.name
    os.write(1, f"stack {';'.join([name, *frames])}\n".encode())
    until = time.thread_time() + 0.02
    while time.thread_time() < until:
        for _ in range(500):
            pass


def inner_generator():
    yield spin()


def outer_generator():
    yield from inner_generator()


async def step():
    await asyncio.sleep(0)
    spin()


async def first_task():
    await step()


async def second_task():
    await step()


async def both_tasks():
    await asyncio.gather(first_task(), second_task())


def recurse(depth):
    if depth % 2:
        return recurse(depth - 1)
    return recurse(depth - 1) if depth else spin()


def called_back(_key, _element):
    spin()
    return 0


def call_out():
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(called_back)
    ctypes.CDLL(None).bsearch(b"k", b"k", ctypes.c_size_t(1), ctypes.c_size_t(1), compare)


class Größe:
    def __init__(self, last):
        if last:
            self.計算()

    def 計算(self):
        𠀀()


def 𠀀():
    spin()


def renames_itself():
    spin()
    threading.current_thread().name = "wörker ⑵"
    spin()


class Subclassed(threading.Thread):
    def run(self):
        vars(self)[1] = None
        del vars(self)[1]
        self.__dict__ = {str(key): value for key, value in vars(self).items()}
        spin()


def in_worker():
    spin()


def main():
    list(outer_generator())
    asyncio.run(both_tasks())
    recurse(500)
    call_out()
    # Often enough for the call to be specialised.
    for turn in range(100):
        Größe(turn == 99)
    threads = [
        threading.Thread(target=renames_itself, name="a worker with a long name"),
        threading.Thread(target=recurse, args=(3,), name="other"),
        Subclassed(name="with a dictionary"),
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if not os.fork():
        in_worker()
        os._exit(0)
    os.wait()


main()
