# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: deep.rb DEPTH FUNCTIONS spin|rest SECONDS. The methods call each other in a ring.
DEPTH, FUNCTIONS = ARGV.first(2).map { |word| Integer(word) }

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def bottom
  return sleep(Float(ARGV[3])) if ARGV[2] == 'rest'

  finish = cpu_time + Float(ARGV[3])
  while cpu_time < finish
    number = 0
    number += 1 while number < 10_000
  end
end

links = Array.new(FUNCTIONS) do |n|
  "def link_#{n}(left)\n  left > 0 ? link_#{(n + 1) % FUNCTIONS}(left - 1) : bottom\nend\n"
end
eval links.join, binding, 'links.rb'
link_0(DEPTH - 1)
