# SPDX-License-Identifier: GPL-2.0-or-later
# Threads that hold the GVL, wait for it, run without it and wait for input; then collections.
require 'zlib'

DATA_BLOCK = Random.bytes(100_000)

def cpu_ns = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)

def interpret
  finish = cpu_ns + 150e6
  while cpu_ns < finish
    number = 0
    number += 1 while number < 2000
  end
end

def compress
  finish = cpu_ns + 20e6
  Zlib.deflate(DATA_BLOCK) while cpu_ns < finish
end

def read(pipe) = pipe.readpartial(1)

def collect
  started = cpu_ns
  GC.start
  puts "collect_ns #{cpu_ns - started}"
end

def start(name)
  Thread.new do
    Thread.current.name = name
    yield
  end
end

def main
  output, source = IO.pipe
  reader = start('reader') { read(output) }
  [start('holder_1') { interpret }, start('holder_2') { interpret },
   start('compressor') { compress }].each(&:join)
  source.write('x')
  reader.join

  bystander = start('bystander') { sleep }
  Thread.pass until bystander.stop?
  kept = Array.new(40_000) { [] }
  4.times { collect }
  kept.clear
end

main
