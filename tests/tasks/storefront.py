# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: storefront.py back|front|load SECONDS

An aiohttp server whose handler asks a quick cache and a slow warehouse, the server that plays those
two, and its clients. They meet at Unix sockets in the current folder.
"""
import asyncio
import os
import sys

import aiohttp
from aiohttp import web


def session_to(path):
    return aiohttp.ClientSession(connector=aiohttp.UnixConnector(path))


async def answer_late(request):
    await asyncio.sleep(float(request.match_info["delay"]))
    return web.Response(text="7")


async def ask_cache(session):
    async with session.get("http://back/0.005") as response:
        return await response.text()


async def ask_warehouse(session):
    async with session.get("http://back/0.15") as response:
        return await response.text()


async def show_product(request):
    session = request.app["session"]
    return web.Response(text=await ask_cache(session) + await ask_warehouse(session))


async def serve(path, route):
    app = web.Application()
    app.add_routes([route])
    app["session"] = session_to("back.sock")
    runner = web.AppRunner(app)
    await runner.setup()
    await web.UnixSite(runner, path).start()


async def shop(session):
    while True:
        async with session.get("http://front/") as response:
            await response.read()


async def main(role, seconds):
    if role == "load":
        idlers = [await asyncio.open_unix_connection("front.sock") for _ in range(50)]
        session = session_to("front.sock")
        idlers += [asyncio.create_task(shop(session)) for _ in range(4)]
    elif role == "back":
        await serve("back.sock", web.get("/{delay}", answer_late))
    else:
        await serve("front.sock", web.get("/", show_product))
    print("ready", os.getpid(), flush=True)
    await asyncio.sleep(float(seconds))
    os._exit(0)


asyncio.run(main(*sys.argv[1:]))
