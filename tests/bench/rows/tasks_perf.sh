# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=tests/bench/rows/tasks.sh
source "${BASH_SOURCE[0]%/*}/tasks.sh"
export TITLE='The same without the module (native, CPU time)' REPEATS=3 NATIVE=1 CAPTURE=perf
