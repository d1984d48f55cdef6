# SPDX-License-Identifier: GPL-2.0-or-later
import std/[monotimes, os, strutils]

var sink {.volatile.}: int

proc inner() {.noinline.} =
  for round in 0 ..< 200_000:
    sink = round

proc outer() {.noinline.} =
  inner()
  sink = 0

proc main() {.noinline.} =
  let stop = getMonoTime().ticks + int64(parseFloat(paramStr(1)) * 1e9)
  while getMonoTime().ticks < stop:
    outer()

main()
sink = 1
