# SPDX-License-Identifier: GPL-2.0-or-later
# Two methods take turns every few microseconds, and each calls a library of its own.
require 'digest/md5'
require 'zlib'

DATA_BLOCK = (0..255).to_a.pack('C*') * 40

def checksum
  Zlib.crc32(DATA_BLOCK)
  Zlib.crc32(DATA_BLOCK)
end

def digest
  Digest::MD5.new.update(DATA_BLOCK)
end

puts 'ready'
$stdout.flush
loop do
  checksum
  digest
end
