# SPDX-License-Identifier: GPL-2.0-or-later
# top, in tmux.

keys() {
	tmux send-keys "$@"
}

shows() {
	[[ $(tmux capture-pane -p) =~ $1 ]]
}

# expect_screen LABEL REGEX
expect_screen() {
	await shows "$2" || true
	expect_match "$1" "$(tmux capture-pane -p)" "$2"
}

open_terminal() {
	warm_program tmux stty stages
	export TMUX_TMPDIR=$PWD LANG=C.UTF-8
	tmux -f /dev/null new-session -d -x 100 -y 20 'PS1="$ " exec sh'
	await shows '^\$'
}

# start_top ARGUMENTS
start_top() {
	keys "clear; stty -g >before; hrsample top $1; s=\$?; stty -g >after; echo status \$s" Enter
}

# expect_restored LABEL STATUS
expect_restored() {
	expect_screen "$1" "status $2"
	expect_eq "its modes" "$(<after)" "$(<before)"
	expect_eq "its screen and cursor" "$(tmux display -p '#{alternate_on} #{cursor_flag}')" "0 1"
}

FIRST_ROW=$'Module *\n[ 0-9.%]+'

test_case live icount 6.12 clock_scaling
live_guest() {
	local started frozen target

	stages 100000 5 3 2 &
	target=$!
	open_terminal
	# A first run spends its time on reading the host's files.
	start_top "-p $target -d 1"
	await shows 'status 0'
	keys clear Enter
	await shows '^\$ *$'
	started=$EPOCHREALTIME
	start_top "-p $target"
	# spin() is inlined, once the debug information is read.
	await shows "$FIRST_ROW(spin|decode) "
	expect_max "seconds until the hot function leads" "$(calc "$EPOCHREALTIME - $started")" 2

	await shows "${FIRST_ROW}spin "
	keys Enter
	expect_screen "callers" "Callers of spin.*Module *"$'\n +[45][0-9]\\.[0-9]%[ 0-9.]+decode '
	keys Escape
	await shows 'Function'
	keys / r e n d Enter
	expect_screen "a filter" "Filter: rend.*${FIRST_ROW}render +stages *"$'\n *\n'
	keys Escape
	await shows "${FIRST_ROW}spin "
	keys s
	expect_screen "sorted by total" $'\\*Total.*\n +0.0% +0.0 +(99|100)\\.[0-9]%  [_a-z]*(main|start) '
	keys p
	await shows PAUSED
	frozen=$(tmux capture-pane -p)
	pause 1.2
	expect_eq "paused" "$(tmux capture-pane -p | cksum)" "$(cksum <<<"$frozen")"
	tmux resize-window -x 60 -y 9
	expect_screen "made smaller" $'Function *\n([^\n]+\n){3}q quit'
	tmux resize-window -x 140 -y 30
	expect_screen "made larger" 'Function {60,}Module'
	keys q
	expect_restored "after q" 0

	sleep 1000 &
	start_top "--mode wall -p $!"
	expect_screen "a wait that is still open" "$FIRST_ROW\\[sleep\\]"
	keys C-c
	expect_restored "after Ctrl-C" 0

	start_top "-- stages 100 5 3 2"
	expect_restored "after the command's end" 0
	expect_match "its last view stays" "$(tmux capture-pane -p -S -50)" '%[^%]* (spin|decode) +stages'

	# The name of its thread and its file would set the terminal's title.
	cp "$(command -v stages)" $'x\e]2;owned\a'
	start_top "-- ./x*owned* 100 5 3 2"
	expect_restored "after a hostile name" 0
	expect_match "which shows as text" "$(tmux capture-pane -p -S -50)" ' x[^ ]+2;owned'
	expect_no_match "and is not obeyed" "$(tmux display -p '#{pane_title}')" owned
	rm x*owned*

	# Its recording, though in memory, is a file that may not grow.
	keys "clear; trap '' XFSZ; ulimit -f 2" Enter
	start_top "-p $target"
	expect_restored "after an error" 1
	expect_screen "which is shown" 'hrsample: cannot write'
	tmux kill-server
	rm -rf tmux-*
	expect_error "without a terminal" 1 'needs a terminal' hrsample top
}
