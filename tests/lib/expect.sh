# SPDX-License-Identifier: GPL-2.0-or-later
# Checks. Each adds a line to $CHECKS with the value beside its bound, and the case goes on.

# verdict pass|FAIL|skip|note TEXT
verdict() {
	printf '%s %s\n' "$1" "${2//$'\n'/\\n}" >>"$CHECKS"
}

# judge TEXT COMMAND...
judge() {
	if "${@:2}"; then verdict pass "$1"; else verdict FAIL "$1"; fi
}

is_number() {
	[[ $1 =~ ^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?$ ]]
}

# Floating-point arithmetic. Anything but numbers and operators, such as a gap left by a value
# that could not be read, gives a result that no check accepts.
calc() {
	local number='\(* ?-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)? ?\)*'

	[[ $* =~ ^$number( [-+*/] $number)*$ ]] || { echo "bad sum '$*'" && return; }
	awk "BEGIN { x = $*; printf(x >= 1e5 || x <= -1e5 ? \"%.0f\n\" : \"%.6g\n\", x) }"
}

# in_range VALUE LOW HIGH
in_range() {
	is_number "$1" && is_number "$2" && is_number "$3" &&
		awk "BEGIN { exit !($2 <= $1 && $1 <= $3) }"
}

# expect LABEL COMMAND...
expect() {
	judge "$@"
}

# expect_not LABEL COMMAND...
expect_not() {
	if "${@:2}"; then verdict FAIL "$1"; else verdict pass "$1"; fi
}

# expect_eq LABEL VALUE WANTED
expect_eq() {
	judge "$1: ${2:0:200} (want ${3:0:200})" test "$2" = "$3"
}

# expect_min LABEL VALUE BOUND
expect_min() {
	judge "$1: $2 (want at least $3)" in_range "$2" "$3" 1e300
}

# expect_max LABEL VALUE BOUND
expect_max() {
	judge "$1: $2 (want at most $3)" in_range "$2" -1e300 "$3"
}

# expect_near LABEL VALUE WANTED MARGIN, where a margin such as 2% is relative to WANTED
expect_near() {
	local margin=$4

	[[ $4 != *% ]] || margin=$(calc "$3 * ${4%\%} / 100")
	judge "$1: $2 (want $3 ± $4)" in_range "$2" "$(calc "$3 - $margin")" "$(calc "$3 + $margin")"
}

# expect_match LABEL TEXT REGEX
expect_match() {
	if [[ $2 =~ $3 ]]; then
		verdict pass "$1: ${BASH_REMATCH[0]:0:160}"
	else
		verdict FAIL "$1: no /$3/ in '${2:0:600}'"
	fi
}

# expect_no_match LABEL TEXT REGEX
expect_no_match() {
	if [[ $2 =~ $3 ]]; then
		verdict FAIL "$1: found '${BASH_REMATCH[0]:0:300}'"
	else
		verdict pass "$1: no /$3/"
	fi
}

# expect_error LABEL STATUS REGEX COMMAND...: it exits so, after one line on standard error.
expect_error() {
	local status=0 message

	message=$("${@:4}" 2>&1 >/dev/null) || status=$?
	if [[ $status == "$2" && $message =~ $3 && $message != *$'\n'* ]]; then
		verdict pass "$1: status $status, $message"
	else
		verdict FAIL "$1: status $status, '${message:0:600}' (want $2 and one line with /$3/)"
	fi
}

# A value that is shown but has no bound.
note() {
	verdict note "$*"
}

# Ends the case, which counts as skipped.
skip() {
	verdict skip "$*"
	exit 0
}
