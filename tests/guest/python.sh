# SPDX-License-Identifier: GPL-2.0-or-later
# Python's frames, among native and kernel ones.
# shellcheck source=tests/runtimes/cases.sh
source "$TOP/tests/runtimes/cases.sh"

OTHER_VERSIONS=(3.11 3.12 3.13 3.14)

use_version() {
	if [[ $1 == debian ]]; then
		use_program /usr/bin/python3 -S
	else
		use_program "$(conda_program "python-$1" python3)" -S
	fi
}

for_versions thirds icount 6.12 clock_scaling
record_thirds() {
	rehearse thirds.py 0.01
	# Where time slices are under a period, each one shared with the recorder adds sampling error.
	record slow --mode wall -F 1000 -- "${RUN[@]}" "$SCRIPTS/thirds.py" 1.2
	record fast --mode wall -F 4000 -- "${RUN[@]}" "$SCRIPTS/thirds.py" 0.2
}
check_thirds() {
	local name

	expect_rate slow 1000
	expect_rate fast 4000
	for name in slow fast; do
		expect_thirds $name
		expect_whole $name
		expect_max "$name: the loop without Python's frames, %" \
			"$(share $name ';_PyEval_EvalFrameDefault;' --state running)" 1
	done
	expect_min "--native shows the loop" \
		"$(weight fast ';_PyEval_EvalFrameDefault;<module> \(thirds.py\);main ' --native)" 1
	expect_match "the start is explained" "$(hrsample info -i fast.data)" 'Python 3[0-9.]* shows native frames only while'
}

for_versions shapes icount 6.1 clock_scaling
record_shapes() {
	record_script run shapes.py -F 1000
}
check_shapes() {
	sed -n 's/^stack //p' run.out | sort -u >expected
	spin_stacks run >recorded
	expect_eq "kinds of stack" "$(wc -l <expected)" 11
	expect "they equal Python's own" diff expected recorded
	expect_min "C between its caller and its callback" \
		"$(weight run ';call_out \(shapes.py\);.*;bsearch;.*;called_back \(shapes.py\);spin ')" 10
	expect_whole run
}

for_versions reuse icount
record_reuse() {
	record_script run reuse.py
}

for_versions locks icount
record_locks() {
	record_script run locks.py --mode wall
}

for_versions scribble icount 6.1
record_scribble() {
	record_script run scribble.py
}

test_case other_builds icount 6.12
other_builds_guest() {
	local script=("$SCRIPTS/thirds.py" 0.02)

	use_version debian
	warm_program "$PROGRAM"
	mkdir -p venv/bin
	ln -s "$PROGRAM" venv/bin/python
	echo 'home = /usr/bin' >venv/pyvenv.cfg
	record venv -- venv/bin/python "${script[@]}"
	warm /usr/lib/x86_64-linux-gnu/libpython3.11.so.1.0
	record shared -- embeds_python -S "${script[@]}"
	cp "$PROGRAM" /tmp/service
	record renamed -- /tmp/service -S "$SCRIPTS/thirds.py" 0.2
	patch_symbol "$PROGRAM" /tmp/python3.99 Py_Version '\xf0\x00\x63\x03'
	record unknown -- /tmp/python3.99 -S "${script[@]}"
	record chosen --thread 'a worker*' -- "${RUN[@]}" "$SCRIPTS/shapes.py"
}
other_builds_check() {
	local stack='<module> \(thirds.py\);main \(thirds.py\);interpret \(thirds.py\);'

	expect_min "in a venv" "$(weight venv "^python;$stack")" 60
	expect_min "shared, under its host's frames" "$(weight shared ";run_plug_in[^;]*;$stack")" 60
	expect_min "under another name" "$(weight renamed "^service;$stack")" 400
	expect_unknown unknown 'Python 3.99.0' ';_PyEval_EvalFrameDefault;'
	expect_near "record --thread, samples" "$(weight chosen '^a worker with a long name;.*;spin ')" 80 10
	expect_eq "those of other threads" "$(($(weight chosen '') - $(weight chosen '^a worker')))" 0
}

test_case gunicorn icount 6.12
gunicorn_guest() {
	start_contained /usr/bin/python3 2 'Booting worker' \
		private/python3 -m gunicorn --workers 2 --timeout 0 --bind unix:web.sock --pythonpath "$SCRIPTS" wsgi_app
	start_recording run --mode wall -F 1000 -p "$MASTER"
	load 4 3
	stop_recording
}
gunicorn_check() {
	expect_eq "requests served" "$(truth load served)" 12
	expect_every_worker ';Arbiter.spawn_worker \(arbiter.py\);.*;application \(wsgi_app.py\);'
}

test_case false_layouts icount clock_scaling
false_layouts_guest() {
	false_layouts >run.out
	expect_min "interpreter stacks that were followed until they broke" "$(truth run cut)" 100
	expect_min "searches that found no thread" "$(truth run no_thread)" 100
}

test_case layouts host slow
layouts_check() {
	local version

	for version in "${OTHER_VERSIONS[@]}" debian; do
		use_version "$version"
		expect "the layout of $version is what its headers give" diff <("$TOP/user/runtimes/python/make-layout" "$PROGRAM") \
			"$TOP/user/runtimes/python/layouts/${version/debian/3.11}.inc"
	done
}
