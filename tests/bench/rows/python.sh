# SPDX-License-Identifier: GPL-2.0-or-later
export TITLE='Python 3.11 at 1000 Hz, against py-spy --native' PYTHONHASHSEED=0

with_peer() {
	"$(<"$TOP/build/conda-home")/py-spy/bin/py-spy" record --native --rate 1000 --format raw \
		--output run.data -- "${@:2}" || [[ -s run.data ]]
}

peer_samples() {
	awk '/;main \(orders/ { sum += $NF } END { print sum }' run.data
}

row() {
	# shellcheck source=tests/runtimes/bench.sh
	source "$TOP/tests/runtimes/bench.sh"
	compare_with_peers py-spy 4000 500 /usr/bin/python3 -S "$TOP/tests/runtimes/orders.py"
}
