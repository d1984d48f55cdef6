# SPDX-License-Identifier: GPL-2.0-or-later
# Judges the folded stacks of Churn.java and churn.js. Below round() must come five digits, the entry,
# and the made code of that number. Any of them may be [jit], and a stack may end early.

function digits_of(number, i, text) {
	for (i = 0; i < 5; i++) {
		text = text number % 4
		number = int(number / 4)
	}
	return text
}

# Each frame becomes a letter: its digit, E, M, ? for one without a name, and x for any other.
function spell(i, name, text, found) {
	number = ""
	for (i = 2; i <= NF; i++) {
		name = $i
		sub(/ \(.*/, "", name)
		if (name ~ /(^|\.)round$/)
			text = "R"
		else if (match(name, /Digit[0-3]/))
			text = text substr(name, RSTART + 5, 1)
		else if (name ~ /Entry/ && $i ~ /hurn\.j/)
			text = text "E"
		else if (name ~ /^\[jit\]/)
			text = text "?"
		else if (match(name, /^Made[0-9]+/) && name !~ /<init>/) {
			found = substr(name, 5, RLENGTH - 4) + 0
			text = text (number == "" || number == found ? "M" : "!")
			number = found
		} else if ($i ~ /\.(java|js)\)|\(node:/ && name !~ /\.next$/ && text !~ /M/)
			text = text "x"
	}
	return text
}

function is_right(text, pattern) {
	if (text !~ /[M!]/)
		return text !~ /^R/ || text ~ /^R[0-3?]*(E\?*)?$/ || text ~ /^R.*x/ && $0 ~ /loadClass/
	if (text ~ /!|M.*[0-3E]|MMM/)
		return 0
	pattern = text
	sub(/M.*/, "", pattern)
	sub(/^[x?]*\?x*/, text ~ /^R/ ? "&" : "?", pattern)
	# One frame without a name may stand for several that were inlined, or for a stub.
	gsub(/\?/, ".*", pattern)
	return "R" digits_of(number) "E" ~ ($2 == "[truncated]" ? "" : "^") pattern "$"
}

BEGIN { FS = ";" }

{
	weight = $0
	sub(/.* /, "", weight)
	text = spell()
	if (text !~ /[RM!]/)
		next
	all += weight
	named += text ~ /\?/ || $2 == "[truncated]" ? 0 : weight
	if (is_right(text)) {
		right += text ~ /M/ ? weight : 0
	} else {
		wrong += weight
		print "# " text " " $0
	}
}

END { printf "all %d\nnamed %d\nright %d\nwrong %d\n", all, named, right, wrong }
