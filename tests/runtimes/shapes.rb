# SPDX-License-Identifier: GPL-2.0-or-later
# Spins at the end of many kinds of stack, and prints each as Ruby itself sees it.
require 'fiddle'

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def spin
  locations = caller_locations(1).reverse
  frames = locations.map { |at| "#{at.label} (#{File.basename(at.path || '')}:#{at.lineno})" }
  $stdout.syswrite("stack #{[Thread.current.name || 'main', *frames].join(';')}\n")
  finish = cpu_time + 0.02
  while cpu_time < finish
    number = 0
    number += 1 while number < 500
  end
end

def recurse(depth)
  return recurse(depth - 1) if depth.odd?

  depth.zero? ? spin : recurse(depth - 1)
end

def called_back
  spin
  0
end

def call_out
  pointer = Fiddle::TYPE_VOIDP
  compare = Fiddle::Closure::BlockCaller.new(Fiddle::TYPE_INT, [pointer] * 2) { called_back }
  Fiddle::Function.new(Fiddle::Handle::DEFAULT['bsearch'], [pointer] * 5, pointer)
                  .call('k', 'k', 1, 1, compare)
end

module Geometrie
  class Größe
    def self.neu = new

    def initialize
      'special variables' =~ /v/
      [1].each { [2].map { 計算 } }
    end

    def 計算
      raise 'on purpose'
    rescue RuntimeError
      Geometrie.weiter
    end
  end

  def self.weiter = spin
end

# Its lines are beyond the first block of the index of positions.
eval "def long_method\n#{"  a = [1, 2].size\n" * 300}  spin\n  a\nend", binding, 'long.rb', 1

def renames_itself
  Thread.current.name = 'a worker with a long name'
  spin
  Thread.current.name = 'wörker ⑵'
  spin
end

def in_fiber = spin
def in_worker = spin

def main
  Fiber.new { in_fiber }.resume
  Enumerator.new { |out| out << spin }.next
  recurse(500)
  call_out
  Geometrie::Größe.neu
  long_method
  other = Thread.new do
    Thread.current.name = 'other'
    recurse(3)
  end
  [Thread.new { renames_itself }, other].each(&:join)
  Process.wait(fork { in_worker })
end

main
