# SPDX-License-Identifier: GPL-2.0-or-later
# What run and measure share: the table of programs, and where each is found.

# shellcheck source=packages/download.sh
source "$TOP/packages/download.sh"

export RESULTS=$TOP/build/corpus
declare -a PROGRAMS
declare -A WHAT SOURCE COMMAND BARE_CODE

# shellcheck disable=SC2034 # run reads them.
program() {
	PROGRAMS+=("$1")
	WHAT[$1]=$2 SOURCE[$1]=$3 COMMAND[$1]=$4 BARE_CODE[$1]=${5:-}
}

# shellcheck source=tests/corpus/programs.sh
source "$TOP/tests/corpus/programs.sh"

has_function() {
	declare -F "$1" >/dev/null
}

# Debian's programs come first, whatever else is installed. $RESULTS/NAME/prefix leads to any other.
use_program() {
	export PREFIX
	PREFIX=$(readlink "$RESULTS/$1/prefix") || PREFIX=/usr
	PATH=$PREFIX/bin:$PREFIX/sbin:/usr/bin:/usr/sbin:$PATH
}
