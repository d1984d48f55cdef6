# SPDX-License-Identifier: GPL-2.0-or-later
# A program's row of the table, and a line with its faults. Each tool's input is [] or [its result].

# Rounded down, so that 100% is all.
def percent: "\(. * 1000 | floor / 10)%";
def stacks: .account.complete + .account.truncated;
def whole: .account.complete / ([stacks, 1] | max);
def walked: .account | .path_walk / ([.path_walk + .path_copy + .path_dropped, 1] | max);
def cell(text): map(text)[0] // "-";

def cuts:
	[.cuts[] | select(.samples > 0)] | sort_by(-.samples)[:2]
	| map("`\(.function)` \(.reason) \(.samples)") | join(", ");

def verdict:
	"\(.agree) and \(.agree_in_part) of \(.stops)" + if .differ > 0 then "; \(.differ) differ" else "" end;

"| " + ([
	$name,
	$what,
	($by_module | cell(stacks)),
	($by_module | cell(whole | percent)),
	($by_module | cell(walked | percent)),
	($by_capture | cell(whole | percent)),
	($by_perf | cell(.whole / ([.samples, 1] | max) | percent)),
	($by_judge | cell(verdict)),
	($by_module + $by_capture | cell(cuts))
] | join(" | ")) + " |",
([
	($by_module[] | select(whole < 0.995) | "\(whole | percent) whole"),
	($by_judge[] | select(.differ > 0) | "the judge differs at \(.differ) stops")
] | join(", "))
