# SPDX-License-Identifier: GPL-2.0-or-later
# Makes and frees methods that differ only in name. made_N is only ever called by caller_N.
require 'objspace'

SEEN = Hash.new { |hash, address| hash[address] = {} }

def run(number)
  name = "made_#{number}"
  eval "def #{name}; n = 0; n += 1 while n < 10_000; end", binding, 'made.rb'
  code = ObjectSpace.reachable_objects_from(RubyVM::InstructionSequence.of(method(name))).last
  SEEN[code.inspect[/0x\h+/]][number] = true
  send(name)
  Object.remove_method(name)
end

def caller_0 = run(0)
def caller_1 = run(1)
def caller_2 = run(2)

24.times do |turn|
  3.times { |step| send("caller_#{(turn + step) % 3}") }
  GC.start(full_mark: false)
end
puts "reused #{SEEN.count { |_, numbers| numbers.size > 1 }}"
