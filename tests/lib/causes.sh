# SPDX-License-Identifier: GPL-2.0-or-later

# Of the blocked time of matching stacks, the share whose chain matches too.
# caused NAME VICTIM-REGEX CHAIN-REGEX
caused() {
	local own="$2([^[][^;]*;|\\[G[IV]L\\];|\\[[^b;][^;]*\\+0x[^;]*;)*\\[(lock wait|io wait|sleep)\\];"

	percent "$(weight "$1" "$own$3" --causes)" "$(weight "$1" "$own" --causes)"
}
