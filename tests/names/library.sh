# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of names and their benchmark share.

# shellcheck source=packages/download.sh
source "$TOP/packages/download.sh"

# debug_file_of FILE [DEBUG-DIR]
debug_file_of() {
	local id

	id=$(readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p')
	echo "${2:-/usr/lib/debug}/.build-id/${id:0:2}/${id:2}.debug"
}

# Lines of ADDRESS SIZE TYPE NAME, in decimal, for the functions in a file with symbols.
functions_in() {
	nm --defined-only --print-size --radix d "$1" | awk 'NF == 4 && $3 ~ /^[tTwWi]$/' | c++filt -p -i -r
}

# Picks addresses evenly from the bytes of those functions, the same ones each time.
# random_addresses COUNT <FUNCTIONS
random_addresses() {
	awk -v count="$1" '!seen[$1]++ { start[++n] = $1; before[n] = total; total += $2 }
		END {
			for (state = 1; count--; ) {
				state = state * 48271 % 2147483647
				byte = state % total
				low = 1
				for (high = n; low < high; ) {
					middle = int((low + high + 1) / 2)
					if (before[middle] <= byte) low = middle; else high = middle - 1
				}
				printf "0x%x\n", start[low] + byte - before[low]
			}
		}'
}

unpack_ceph() {
	apt_unpack librados2 librados2-dbg
}

# Ceph's common library is the large C++ program whose debug file Debian's main archive has. This
# sets $CEPH to it and $CEPH_DEBUG to the folder with its debug file.
fetch_ceph() {
	local folder

	folder=$(cached ceph unpack_ceph)
	export CEPH=$folder/tree/usr/lib/x86_64-linux-gnu/ceph/libceph-common.so.2 CEPH_DEBUG=$folder/tree/usr/lib/debug
}

# llvm-symbolizer is handed the debug file itself, or it would not use the symbols in it.
# compare_with_llvm LABEL FILE SYMBOLS-FILE COUNT [DEBUG-DIR]
compare_with_llvm() {
	local llvm=(llvm-symbolizer --obj "$3" --no-demangle)

	functions_in "$3" >"$1.functions"
	random_addresses "$4" <"$1.functions" >"$1.addresses"
	name_addresses "$2" ${5:+"$5"} <"$1.addresses" >"$1.ours"
	"${llvm[@]}" <"$1.addresses" | c++filt -p -i -r >"$1.linkage"
	"${llvm[@]}" --functions=short <"$1.addresses" >"$1.short"
	awk -f "$TOP/tests/names/compare.awk" "$1".{functions,addresses,ours,linkage,short} >"$1.out"
	expect_eq "$1: addresses" "$(truth "$1" total)" "$4"
	expect_min "$1: of them in inlined code" "$(truth "$1" inlined)" $(($4 / 10))
	expect_min "$1: agree with llvm-symbolizer, %" "$(percent "$(truth "$1" agree)" "$4")" 99.9
}
