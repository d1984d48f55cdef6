# SPDX-License-Identifier: GPL-2.0-or-later
# Runs one part of one case in the current folder, on the host or in a guest.

# shellcheck source=tests/lib/expect.sh
source "$TOP/tests/lib/expect.sh"
# shellcheck source=tests/lib/profile.sh
source "$TOP/tests/lib/profile.sh"

# Only the driver has a use for a case's declaration.
test_case() {
	:
}

# report_failure STATUS PLACE COMMAND. What fails in a subshell is for its caller to judge.
report_failure() {
	((BASH_SUBSHELL != part_depth)) || verdict FAIL "status $1 at $2: $3"
}

# run_part FILE FUNCTION. The first command that fails ends the part and fails the case. Never
# call this as a condition: bash would then ignore failures inside it.
run_part() (
	CHECKS=$PWD/checks
	exec >>log 2>&1
	set -Eeuo pipefail
	part_depth=$BASH_SUBSHELL
	trap 'report_failure $? "${BASH_SOURCE[0]##*/}:$LINENO" "$BASH_COMMAND"' ERR
	# shellcheck source=/dev/null
	source "$1"
	if declare -F "$2" >/dev/null; then "$2"; fi
)
