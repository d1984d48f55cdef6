# SPDX-License-Identifier: GPL-2.0-or-later
"""Two functions take turns every few microseconds, and each calls a library of its own."""
import hashlib
import zlib

DATA = bytes(range(256)) * 40


def checksum():
    zlib.crc32(DATA)
    zlib.crc32(DATA)


def digest():
    hashlib.md5(DATA)


print("ready", flush=True)
while True:
    checksum()
    digest()
