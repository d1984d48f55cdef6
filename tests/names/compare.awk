# SPDX-License-Identifier: GPL-2.0-or-later
# Compares our names with llvm-symbolizer's, address by address, and prints those that differ, then
# "agree N of M". Its files are nm's list, the addresses, our answers, and llvm-symbolizer's with
# linkage names (demangled by c++filt -p) and with short ones.

function read_answer(file, names, places,    count, line) {
	while ((getline line <file) > 0 && line != "") {
		names[++count] = line
		getline places[count] <file
	}
	return count
}

# The tools spell a path differently, and only one gives a column. Line 0 is no place.
function plain_place(place) {
	if (place ~ /:[0-9]+:[0-9]+$/)
		sub(/:[0-9]+$/, "", place)
	sub(/.*\//, "", place)
	return place ~ /:0$/ ? "" : place
}

function plain_name(name) {
	gsub(/\[abi:[^]]*\]| \[clone [^]]*\]|@.*/, "", name)
	sub(/\.(cold|part|isra|constprop|lto_priv|localalias|llvm)(\..*)?$/, "", name)
	return name
}

function is_same_function(ours, linkage, short, is_outermost,    count, homes, i) {
	linkage = plain_name(linkage)
	sub(/ \[folded with .*/, "", ours)
	# We number Rust's closures where their symbols differ only in the hash.
	sub(/}}#[0-9]+$/, "}}", ours)
	if (ours == linkage || ours == short)
		return 1
	# Where DWARF has no linkage name, we add the scopes.
	if (linkage == short && substr(ours, length(ours) - length(short) - 1) == "::" short)
		return 1
	count = is_outermost ? split(addresses_of[ours], homes, " ") : 0
	for (i = 1; i <= count; i++) {
		if (index(addresses_of[linkage] " ", " " homes[i] " "))
			return 1
	}
	return 0
}

BEGIN {
	while ((getline line <ARGV[1]) > 0) {
		split(line, field, " ")
		sub(/^[^ ]+ [^ ]+ [^ ]+ /, "", line)
		addresses_of[plain_name(line)] = addresses_of[plain_name(line)] " " field[1]
	}
	while ((getline address <ARGV[2]) > 0) {
		depth = read_answer(ARGV[3], ours, our_places)
		their_depth = read_answer(ARGV[4], linkage, their_places)
		read_answer(ARGV[5], short, unused)
		difference = depth == their_depth ? "" : "depth " depth ", not " their_depth
		for (i = 1; i <= depth && !difference; i++) {
			if (!is_same_function(ours[i], linkage[i], short[i], i == depth))
				difference = "function " ours[i] ", not " linkage[i]
			else if (plain_place(our_places[i]) != plain_place(their_places[i]))
				difference = "place " our_places[i] ", not " their_places[i]
		}
		total++
		inlined += depth > 1
		if (difference)
			print address ": " difference
		else
			agree++
	}
	print "inlined", inlined + 0
	print "agree", agree + 0
	print "total", total + 0
}
