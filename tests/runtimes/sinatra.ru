# SPDX-License-Identifier: GPL-2.0-or-later
require 'sinatra/base'

abort 'YJIT is off' unless RubyVM::YJIT.enabled?

# Has a quick page and a slow one.
class Store < Sinatra::Base
  get('/quick') { 'took 0' }
  get('/slow') { slow_page }

  def clock(id) = Process.clock_gettime(id, :nanosecond)

  def slow_page
    started = clock(Process::CLOCK_MONOTONIC)
    finish = clock(Process::CLOCK_THREAD_CPUTIME_ID) + 100_000_000
    while clock(Process::CLOCK_THREAD_CPUTIME_ID) < finish
      total = number = 0
      total += number while (number += 1) < 50_000
    end
    "took #{clock(Process::CLOCK_MONOTONIC) - started}"
  end
end

run Store
