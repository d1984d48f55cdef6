# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: thirds.rb SECONDS [FIFO]. Spends them in each of a loop, zlib and a sleep, once FIFO closes.
require 'zlib'

DATA_BLOCK = Random.bytes(20_000)
# One stream and no garbage, or the heap would grow and shrink, and the kernel would take a share.
STREAM = Zlib::Deflate.new
ROUNDS = 4

def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def interpret(seconds)
  finish = now + seconds
  while now < finish
    total = number = 0
    total += number while (number += 1) < 2000
  end
end

def compress(seconds)
  finish = now + seconds
  while now < finish
    STREAM.deflate(DATA_BLOCK, Zlib::FINISH).clear
    STREAM.reset
  end
end

def rest(seconds)
  sleep(seconds)
end

def main
  # The first turn gives a JIT compiler its work.
  turns = ARGV[1] ? [0.002, ARGV[0].to_f] : [ARGV[0].to_f]
  turns.each_with_index do |seconds, turn|
    File.read(ARGV[1]) if turn == 1
    ROUNDS.times { %i[interpret compress rest].each { |part| send(part, seconds / ROUNDS) } }
  end
end

main
