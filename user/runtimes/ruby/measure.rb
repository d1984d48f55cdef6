# SPDX-License-Identifier: GPL-2.0-or-later
# For make-layout, on a build of Ruby that has neither internal headers nor debug information. It puts
# known values into the interpreter's private structures, finds them there, and prints a line for
# each field: its name and its value. A field is left out unless exactly one place fits.
require "fiddle"
require "objspace"

MEMORY = File.open("/proc/self/mem", "rb")
FIRST_LINE = 70_001
CODE_FLAGS = 0x701a
METHOD_MAGIC = 0x11110001
PENDING_INTERRUPT = 2

def read(address, format, size)
  MEMORY.pread(size, address).unpack1(format) || 0
rescue SystemCallError, RangeError, EOFError
  0
end

def word(address) = read(address, "Q", 8)
def half(address) = read(address, "L", 4)
def address_of(object) = Fiddle.dlwrap(object)
def offsets(size, step = 8) = (0...size).step(step).to_a
def words(address, size) = offsets(size).map { |at| word(address + at) }
def pairs(first, second) = offsets(first).product(offsets(second))

def call(name, *arguments)
  types = arguments.map { Fiddle::TYPE_UINTPTR_T }
  Fiddle::Function.new(Fiddle::Handle::DEFAULT[name], types, Fiddle::TYPE_UINTPTR_T, need_gvl: true)
                  .call(*arguments)
end

# A candidate has a value for each field. Returns the one that fits, or nil.
def find(*fields, among:, &fits)
  found = among.select(&fits)
  return unless found.size == 1

  fields.zip(Array(found[0])) { |field, value| puts "#{field} #{value}" }
  found[0]
end

def find_word(field, address, size, value) = find(field, among: offsets(size)) { |at| word(address + at) == value }

# The structure that an object wraps, which names the object in turn.
def structure_of(object)
  words(address_of(object), 40).drop(2).find { |data| words(data, 64).include?(address_of(object)) }
end

def code_of(callable)
  wrapper = words(address_of(RubyVM::InstructionSequence.of(callable)), 40).drop(2)
  (wrapper + wrapper.map { |data| word(data) }).find { |code| word(code) & 0xf01f == CODE_FLAGS }
end

def length_of(callable)
  RubyVM::InstructionSequence.of(callable).to_a.last.grep(Array).sum(&:size)
end

# Evaluated, for lines whose numbers nothing else has.
module Parked
  module_eval <<~RUBY, "parked.rb", FIRST_LINE
    def park(depth)
      @a = @b = @c = @d = 1
      depth > 0 ? park(depth - 1) : sleep
    end
    def match(text) = text =~ /a/ && sleep
    def block = proc {}
  RUBY
end
HOST = Class.new { include Parked }.new

def parked(&)
  Thread.new(&).tap { |thread| Thread.pass until thread.stop? }
end

def measure_lists(main, first, last)
  ractor = structure_of(Ractor.current)
  node = find(:thread_node, among: offsets(512)) { |at| word(main + at) == first + at }
  puts "ractor_threads #{word(last + node) - ractor}"
  vm = words(main, 64).find { |data| words(data, 64).any? { |next_node| (next_node - ractor).between?(1, 1023) } }
  find(:vm_ractors, among: offsets(64)) do |head|
    (word(vm + head) - ractor).between?(1, 1023) && word(word(vm + head)) == vm + head
  end
  find_word(:vm_main_ractor, vm, 64, ractor)
end

# Reading a file would give up the lock.
def words_under_lock(address, size) = Fiddle::Pointer.new(address)[0, size].unpack("Q*")

# For a thread that is not the main one, nor the newest, which the ractor points at for other reasons.
def measure_lock(sleeper)
  thread, ractor = [Thread.current, Ractor.current].map { structure_of(_1) }
  parked { sleep }
  holders = words_under_lock(ractor, 512)
  awake = words_under_lock(thread, 384)
  find(:ractor_holder, among: offsets(512)) { |at| holders[at / 8] == thread }
  find(:thread_unblock, among: offsets(384)) do |at|
    word(sleeper + at + 8) == sleeper && word(sleeper + at) != 0 && awake[at / 8].zero?
  end
end

def measure_interrupts(context_at)
  sleeper = parked { sleep }
  context = word(structure_of(sleeper) + context_at)
  before = Fiddle::Pointer.new(context)[0, 64].unpack("L*")
  after = sleeper.wakeup && Fiddle::Pointer.new(context)[0, 64].unpack("L*")
  find(:context_interrupts, among: offsets(64, 4)) { |at| before[at / 4] ^ after[at / 4] == PENDING_INTERRUPT }
end

def stack_size?(count) = (RubyVM::DEFAULT_PARAMS[:thread_vm_stack_size] - (8 * count)).between?(0, 4096)

def measure_running_thread
  thread = structure_of(Thread.current)
  Thread.current.name = "measured"
  find_word(:thread_name, thread, 512, address_of(Thread.current.name))
  id = call("pthread_self")
  find_word(:native_id, thread, 512, id) ||
    find(:thread_native, :native_id, among: pairs(64, 64)) { |at, inner| word(word(thread + at) + inner) == id }
  find(:thread_context, among: offsets(64)) { |at| words(word(thread + at), 64).any? { stack_size?(_1) } }
end

# Returns each context's innermost frame in Ruby, and the size of a frame. The second is one deeper.
def measure_contexts(contexts)
  count = find(:context_stack_words, among: offsets(64)) { |at| stack_size?(word(contexts[0] + at)) }
  used = ->(context, stack, frame) { word(context + stack) + (8 * word(context + count)) - word(context + frame) }
  places = find(:context_stack, :context_frame, among: pairs(64, 64)) do |stack, frame|
    used.call(contexts[0], stack, frame).between?(1, 1024)
  end
  frame_size = used.call(contexts[1], *places) - used.call(contexts[0], *places)
  puts "frame_size #{frame_size}"
  [contexts.map { |context| word(context + places[1]) + frame_size }, frame_size]
end

def holds_path?(value, path) = value == path || words(value, 40).include?(path)

def measure_names
  code = code_of(HOST.block)
  names = RubyVM::InstructionSequence.of(HOST.block)
  body, = find(:code_body, :body_label, among: pairs(40, 128)) do |at, label|
    word(word(code + at) + label) == address_of(names.label)
  end
  find(:body_path, among: offsets(128)) { |at| holds_path?(word(word(code + body) + at), address_of(names.path)) }
  body
end

# For each of the first 54 words, the index says in 7 bits how many entries start by then.
def ranks(index, length) = (0...length).map { |at| (word(index + (at / 9 * 8)) >> (at % 9 * 7)) & 0x7f }

def measure_lines(body, length)
  index = find(:body_positions, among: offsets(256)) do |at|
    all = ranks(word(body + at), length)
    all.first == 1 && all.last > 8 && all.each_cons(2).all? { |one, other| (other - one).between?(0, 1) }
  end
  count = ranks(word(body + index), length).last
  find(:body_nr_lines, among: offsets(256, 4)) { |at| half(body + at) == count }
  find(:body_lines, :line_size, among: offsets(256).product([4, 8, 12, 16, 20])) do |at, size|
    (0...count).all? { |entry| (half(word(body + at) + (entry * size)) - FIRST_LINE).between?(0, 3) }
  end
end

# Returns where a frame has its environment.
def measure_frame(frame, frame_size)
  code = code_of(HOST.method(:park))
  body = word(code + measure_names)
  length = length_of(HOST.method(:park))
  find_word(:frame_code, frame, frame_size, code)
  find(:body_length, among: offsets(64, 4)) { |at| half(body + at) == length }
  find(:frame_pc, :body_instructions, among: pairs(frame_size, 32)) do |pc, at|
    (word(frame + pc) - word(body + at)).between?(1, 8 * length)
  end
  measure_lines(body, length)
  find(:frame_environment, among: offsets(frame_size)) { |at| word(word(frame + at)) & 0x7fff0001 == METHOD_MAGIC }
end

def id_of(symbol) = call("rb_sym2id", address_of(symbol))

# The entry is that of park(). match() was defined next, and its frame has special variables.
def measure_methods(entry, special)
  find_word(:method_owner, entry, 40, address_of(Parked))
  at, = find(:method_definition, :definition_id, among: pairs(40, 48)) do |outer, inner|
    word(word(entry + outer) + inner) == id_of(:park)
  end
  held = find(:special_method, among: offsets(40)) { |inner| words(word(special + inner), 40).include?(id_of(:match)) }
  definitions = [entry, word(special + held)].map { |one| word(one + at) }
  find(:definition_serial, among: offsets(48)) { |inner| word(definitions[1] + inner) == word(definitions[0] + inner) + 1 }
end

def measure_classes
  size = ObjectSpace.dump(Parked)[/"slot_size":(\d+)/, 1]&.to_i || 40
  find_word(:class_path, address_of(Parked), size, address_of(Parked.name))
  find_word(:class_attached, address_of(HOST.singleton_class), size, address_of(HOST))
  # The ids of operators are small numbers. Any other is its serial number and four bits of kind.
  serials = Symbol.all_symbols.map { |symbol| id_of(symbol) }.select { |id| id >= 1024 }.map { |id| id >> 4 }
  puts "last_operator_id #{serials.min - 1}"
end

GC.disable
threads = [parked { HOST.park(0) }, parked { HOST.park(1) }, parked { HOST.match("a") }].map { structure_of(_1) }
measure_lists(structure_of(Thread.main), threads.first, threads.last)
Thread.new { measure_lock(threads.last) }.join
context = Thread.new { measure_running_thread }.value
measure_interrupts(context)
frames, frame_size = measure_contexts(threads.map { |thread| word(thread + context) })
environment = measure_frame(frames.first, frame_size)
measure_methods(*[frames.first, frames.last].map { |frame| word(word(frame + environment) - 16) })
measure_classes
