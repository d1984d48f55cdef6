# SPDX-License-Identifier: GPL-2.0-or-later
# Reads one command's --help, and writes it in the form that -v as= names: man, bash or zsh.
#
# An entry is an indented line that starts with a dash or a bracket: its term, two or more spaces,
# and its text, which may go on in lines that are indented further.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return text ~ /^[.']/ ? "\\&" text : text
}

function man(line) {
	if (as == "man")
		print line
}

# Fills flag[] and value[]. In "-o, --output OUT" the value belongs to both spellings.
function split_term(term,    parts, count, i, at) {
	count = split(term, parts, /, /)
	for (i = count; i > 0; i--) {
		at = index(parts[i], " ")
		flag[i] = at ? substr(parts[i], 1, at - 1) : parts[i]
		value[i] = at ? substr(parts[i], at + 1) : flag[i] ~ /^-.$/ && i < count ? value[i + 1] : ""
	}
	return count
}

# The words to offer: "a|b" in the term, or a text that opens with a list, as in "a, b (note) or c".
function choices(placeholder, text) {
	if (placeholder ~ /^[a-z]+(\|[a-z]+)+$/) {
		gsub(/\|/, " ", placeholder)
		return placeholder
	}
	gsub(/ \([^)]*\)/, "", text)
	sub(/;.*/, "", text)
	if (text !~ /^[a-z-]+(, [a-z-]+)+(,? or [a-z-]+)?$/)
		return ""
	gsub(/,? or |, /, " ", text)
	return text
}

function complete(name, placeholder, text,    words, action) {
	words = choices(placeholder, text)
	if (as == "bash") {
		printf "%s%s ", name, placeholder == "" ? "" : "=" (placeholder ~ /^(FILE|OUT|DIR)/ ? "/" : "")
		gsub(/ /, ",", words)
		if (placeholder != "" && words != "")
			printf "%s=%s ", name, words
		return
	}
	action = words != "" ? "(" words ")" : placeholder ~ /^(FILE|OUT)/ ? "_files" : \
		placeholder ~ /^DIR/ ? "_files -/" : placeholder ~ /^PID/ ? "_pids" : " "
	gsub(/[][\\]/, "\\\\&", text)
	gsub(/'/, "'\"'\"'", text)
	gsub(/[^A-Za-z|].*/, "", placeholder)
	printf " \\\n\t\t'*%s[%s]%s'", name, text, placeholder == "" ? "" : ":" placeholder ":" action
}

function end_entry(    count, i) {
	if (term == "")
		return
	man(".TP\n\\fB" roff(term) "\\fR")
	if (text != "")
		man(roff(text))
	count = term ~ /^-/ && as != "man" ? split_term(term) : 0
	for (i = 1; i <= count; i++) {
		if (flag[i] ~ /^--?[A-Za-z]/)
			complete(flag[i], value[i], text)
	}
	term = text = ""
	in_paragraph = 0
}

function end_example() {
	if (in_example)
		man(".fi")
	in_example = 0
}

NR == 1 {
	sub(/^Usage: /, "")
	man(".SH SYNOPSIS\n" roff($0))
	in_paragraph = 1
	next
}

!has_summary && /^ +hrsample / {
	sub(/^ +/, "")
	man(".br\n" roff($0))
	next
}

!has_summary {
	man(".SH DESCRIPTION")
	has_summary = 1
}

/^  (    )?[-[]/ && !in_example {
	end_entry()
	sub(/^ +/, "")
	at = index($0, "  ")
	term = at ? substr($0, 1, at - 1) : $0
	text = at ? substr($0, at) : ""
	sub(/^ +/, "", text)
	next
}

/^ / && term != "" {
	sub(/^ +/, "")
	text = text (text == "" ? "" : " ") $0
	next
}

/^ / {
	if (!in_example)
		man(".nf")
	in_example = 1
	sub(/^  /, "")
	man(roff($0))
	next
}

{
	end_entry()
	end_example()
}

/^$/ {
	in_paragraph = !seen_blank++
	next
}

/:$/ {
	sub(/:$/, "")
	man(".SH " roff(toupper($0)))
	in_paragraph = 1
	next
}

{
	if (!in_paragraph)
		man(".PP")
	in_paragraph = 1
	man(roff($0))
}

END {
	end_entry()
	end_example()
}
