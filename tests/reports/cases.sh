# SPDX-License-Identifier: GPL-2.0-or-later
# What the cases that read recordings share.

# composed NAME [MODE]: NAME.data from tests/reports/NAME.script, at 1000 Hz.
composed() {
	compose "$1.data" "${2:-cpu}" 1000 <"$TOP/tests/reports/$1.script"
}

# changed NAME SED-SCRIPT [HZ]: NAME.data from an edited server.script.
changed() {
	sed -E "$2" "$TOP/tests/reports/server.script" | compose "$1.data" cpu "${3:-1000}"
}

# text_shares NAME [REPORT-OPTION...]: "SELF TOTAL FUNCTION" for each row of the text report, sorted.
text_shares() {
	COLUMNS='' hrsample report "$1.data" --limit 0 "${@:2}" |
		perl -ne 'print "$1 $2 $3\n" if /^ *([\d.]+)% +[\d.]+ +([\d.]+)% +[\d.]+ +(?:-|[\d.]+ [mu]?s)  (.*?)(  .*)?$/' |
		LC_ALL=C sort
}

# in_node SCRIPT ARGUMENT...
in_node() {
	"$TOP/tests/reports/node-tools"
	node "$TOP/tests/reports/$1" "${@:2}"
}

# in_terminal COLUMNS COMMAND: what a bash command writes to a terminal of that width.
in_terminal() {
	TERM=xterm PAGER=${PAGER_OF_TEST:-} SHELL=/bin/bash script -qec "stty cols $1; $2" /dev/null | tr -d '\r'
}

pprof() {
	/usr/lib/go-1.19/bin/go tool pprof -symbolize=none "$@"
}

widest_line() {
	LC_ALL=C.UTF-8 wc -L
}

# flagged A B [OPTION...]: the total, and the functions whose own time changed.
flagged() {
	hrsample diff "$1.data" "$2.data" -f json "${@:3}" |
		jq -r '[(select(.total.significant) | "total"), (.rows[] | select(.self.significant).name)] | join(" ")'
}
