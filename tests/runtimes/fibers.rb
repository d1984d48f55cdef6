# SPDX-License-Identifier: GPL-2.0-or-later
# Spends equal times in a fiber and in the one that resumes it.

def spin
  count = 0
  count += 1 while count < 20_000
end

def inside
  spin
  Fiber.yield
end

def outside(fiber)
  spin
  fiber.resume
end

def cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

fiber = Fiber.new { loop { inside } }
finish = cpu_time + Float(ARGV[0])
outside(fiber) while cpu_time < finish
