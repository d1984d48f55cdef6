# SPDX-License-Identifier: GPL-2.0-or-later
require 'socket'

# Allocates, computes and reads a slow socket.
class Shop
  def call(_env)
    items = allocate
    total = compute
    stock = fetch
    [200, {}, ["#{items.size} #{total} #{stock}"]]
  end

  def allocate
    Array.new(20_000) { |number| [number] }
  end

  def compute
    total = number = 0
    total += number while (number += 1) < 100_000
    total
  end

  def fetch
    UNIXSocket.open('slow.sock', &:gets)
  end
end

run Shop.new
