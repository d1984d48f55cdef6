# SPDX-License-Identifier: GPL-2.0-or-later
# samply refuses a machine without hardware counters unless a setting is lowered, which only a guest's may be.

# shellcheck source=tests/bench/rows/no_module.sh
source "${BASH_SOURCE[0]%/*}/no_module.sh"
export TITLE='g++ -O2 at 4000 Hz without the module, against samply' NATIVE='' REPEATS=1

row() {
	local ours

	if [[ $WHERE == guest ]]; then
		sysctl -q kernel.perf_event_paranoid=1
		warm_program g++ as "$(g++ -print-prog-name=cc1plus)"
		[[ ! -x $SAMPLY ]] || warm_program "$SAMPLY"
	fi
	ours=$(our_seconds)
	result "hrsample, s" "$ours"
	compare_with_samply "$ours"
}
