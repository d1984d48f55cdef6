# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Naming 10,000 addresses, with inlined calls and lines (native, wall time)' NATIVE=1 REPEATS=5

# race LABEL FILE SYMBOLS-FILE [DEBUG-DIR]
race() {
	local our_s our_kib their_s their_kib

	[[ -e $1 ]] || functions_in "$3" | random_addresses 10000 >"$1"
	command time -f '%e %M' -o ours name_addresses "$2" ${4:+"$4"} <"$1" >/dev/null
	command time -f '%e %M' -o theirs llvm-symbolizer --obj "$3" <"$1" >/dev/null
	read -r our_s our_kib <ours
	read -r their_s their_kib <theirs
	result "$1: hrsample, s" "$our_s"
	result "$1: llvm-symbolizer, s" "$their_s"
	result "$1: time, hrsample / llvm-symbolizer" "$(calc "$our_s / $their_s")" 'at most 1'
	result "$1: memory, hrsample / llvm-symbolizer" "$(calc "$our_kib / $their_kib")"
}

row() {
	local libc=/lib/x86_64-linux-gnu/libc.so.6

	# shellcheck source=tests/names/library.sh
	source "$TOP/tests/names/library.sh"
	fetch_ceph
	race libc "$libc" "$(debug_file_of "$libc")"
	race libceph-common "$CEPH" "$(debug_file_of "$CEPH" "$CEPH_DEBUG")" "$CEPH_DEBUG"
}
