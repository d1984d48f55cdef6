# SPDX-License-Identifier: GPL-2.0-or-later
# Asks gdb for the offsets in an interpreter's types, for each language's make-layout.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
queries=() wanted=()
: >"$scratch/measured"

# value FIELD EXPRESSION...: the first that this release's types can answer.
value() {
	local expression

	wanted+=("$1")
	for expression in "${@:2}"; do
		queries+=(-ex "printf \"$1 %ld\\n\", (long)($expression)")
	done
}

# offset FIELD TYPE MEMBER...: a number in place of a member stands for itself.
offset() {
	local member expressions=()

	for member in "${@:3}"; do
		[[ $member =~ ^-?[0-9]+$ ]] || member="&(($2 *)0)->$member"
		expressions+=("$member")
	done
	value "$1" "${expressions[@]}"
}

# Prints the fields that were asked for since the last call. answer TYPES-FILE
answer() {
	local field found

	gdb -nx -batch "${queries[@]}" "$1" >"$scratch/answers" 2>/dev/null || true
	for field in "${wanted[@]}"; do
		found=$(awk -v field="$field" '$1 == field { print $2; exit }' "$scratch"/{measured,answers})
		[[ $found ]] || { echo "make-layout: nothing answers for $field" >&2 && exit 1; }
		[[ $found == 0 ]] || printf '.%s = %s,\n' "$field" "$found"
	done
	queries=() wanted=()
}

compile_types() {
	gcc -w -g -fno-eliminate-unused-debug-types -c -o "$scratch/types.o" -x c "$@" -
}

print_head() {
	echo '/* SPDX-License-Identifier: GPL-2.0-or-later */'
	echo '/* Written by make-layout. */'
}

# Prints the comment at the top of the calling script.
usage() {
	sed -n '3,/^[^#]/s/^# \?//p' "$0" >&2
	exit 2
}
