# SPDX-License-Identifier: GPL-2.0-or-later
# "victim" naps often, and then waits for the GVL, which "hog" has in crunch.

def crunch
  total = 0
  total += 1 while total < 300_000
end

def hog
  loop { crunch }
end

def victim
  loop { sleep 0.001 }
end

%w[hog victim].each { |work| Thread.new { send(work) }.name = work }
sleep Float(ARGV[0])
