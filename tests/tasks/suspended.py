# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: suspended.py orders|kinds|churn|forks|late SECONDS [BUSY [IDLE]]

Tasks that wait in known ways. It prints "ready", and at the end the nanoseconds that they spent in
each function that it timed.
"""
import asyncio
import collections
import multiprocessing
import os
import socket
import sys
import threading
import time
import types

spent = collections.Counter()
ending = False


async def timed(function, *arguments):
    start = time.monotonic_ns()
    await function(*arguments)
    spent[function.__name__] += time.monotonic_ns() - start


async def price(unit):
    await asyncio.sleep(3 * unit)


async def bill(unit):
    await asyncio.sleep(unit)


async def take_orders(unit, phase):
    await asyncio.sleep(4 * unit * phase)
    while not ending:
        await timed(price, unit)
        await timed(bill, unit)


async def orders(busy):
    unit = 0.02 if busy < 100 else 0.25
    await asyncio.gather(*(take_orders(unit, i / busy) for i in range(busy)))


async def churn(busy):
    """Each task is over in a moment, and the next takes its place in memory."""
    while not ending:
        await asyncio.gather(*(timed(price, 0.005) for _ in range(busy)))
        await asyncio.gather(*(timed(bill, 0.005) for _ in range(busy)))


async def late(_):
    """The loop is blocked between the end of each sleep and its task's next step."""
    loop = asyncio.get_running_loop()
    while not ending:
        loop.call_later(0.3, loop.call_soon, time.sleep, 0.2)
        loop.call_later(0.25, time.sleep, 0.1)
        await price(0.1)


async def forks(busy):
    """Two children have copies of the tasks. One does nothing, and the other has a loop of its own."""
    work = asyncio.create_task(orders(busy))
    await asyncio.sleep(0.1)
    for target in (time.sleep, lambda seconds: asyncio.run(in_child(seconds))):
        multiprocessing.get_context("fork").Process(target=target, args=(float(sys.argv[2]),)).start()
    await work


async def in_child(seconds):
    await asyncio.sleep(seconds)


async def await_work(queue):
    await queue.get()


async def on_lock(lock):
    async with lock:
        pass


async def on_socket(end):
    reader, writer = await asyncio.open_connection(sock=end)
    await reader.read(1)


async def on_task(task):
    await task


async def ticks():
    await asyncio.sleep(3600)
    yield


async def on_générateur():
    async for _ in ticks():
        pass


class Wrapped:
    def __await__(self):
        return price(3600).__await__()


@types.coroutine
def old_style():
    yield from Wrapped().__await__()


async def on_wrappers():
    await old_style()


@types.coroutine
def bare_yield(future):
    """A generator lies on top of its stack, and is not awaited."""
    for _ in (number for number in range(9)):
        future._asyncio_future_blocking = True
        yield future


async def on_future():
    await bare_yield(asyncio.get_running_loop().create_future())


class OwnTask(asyncio.Task):
    pass


def print_chain(task):
    """By the interpreter's own account, as far as that goes."""
    names, awaited = [], task.get_coro()
    while frame := getattr(awaited, "cr_frame", None) or getattr(awaited, "gi_frame", None):
        names.append(f"{frame.f_code.co_qualname}:{frame.f_lineno}")
        awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "gi_yieldfrom", None)
    print("chain", task.get_name(), ";".join(names))


async def elsewhere():
    asyncio.current_task().set_name("elsewhere")
    await bill(3600)


async def kinds(_):
    lock, ends = asyncio.Lock(), socket.socketpair()
    await lock.acquire()
    threading.Thread(target=asyncio.run, args=(elsewhere(),), daemon=True).start()
    tasks = [OwnTask(await_work(asyncio.Queue()), name="queue")]
    for name, coroutine in dict(lock=on_lock(lock), socket=on_socket(ends[0]), task=on_task(tasks[0]),
                                generator=on_générateur(), wrappers=on_wrappers(),
                                future=on_future()).items():
        tasks.append(asyncio.create_task(coroutine, name=name))
    await asyncio.sleep(0.05)
    for task in tasks:
        print_chain(task)
    while not ending:
        await asyncio.sleep(0.1)


async def main(mode, seconds, busy="10", idle="0"):
    global ending
    queue = asyncio.Queue()
    pool = [asyncio.create_task(await_work(queue)) for _ in range(int(idle))]
    work = asyncio.create_task(globals()[mode](int(busy)))
    await asyncio.sleep(0.2)
    print("ready", os.getpid(), flush=True)
    await asyncio.sleep(float(seconds))
    ending = True
    await work
    for name, ns in spent.items():
        print(name, ns)
    print("pool", len(pool), flush=True)
    os._exit(0)


if os.environ.pop("AGAIN", None):
    asyncio.run(asyncio.sleep(0.2))
    os.execv(sys.executable, [sys.executable, *sys.argv])
asyncio.run(main(*sys.argv[1:]))
