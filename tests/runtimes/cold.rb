# SPDX-License-Identifier: GPL-2.0-or-later
# One thread runs and one sleeps, both far from where they began.

def down(depth, &innermost)
  depth.zero? ? innermost.call : down(depth - 1, &innermost)
end

def running
  loop { (1..1000).sum { |number| number } }
end

def sleeping
  sleep
end

sleeper = Thread.new { down(60) { sleeping } }
sleeper.name = "sleeper"
Thread.pass until sleeper.stop?
puts "ready"
$stdout.flush
down(60) { running }
