# SPDX-License-Identifier: GPL-2.0-or-later
# Draws the results of rows/rates.sh as an SVG, with both axes logarithmic.

function x(hz) { return 70 + 150 * (log(hz) / log(10) - 1) }
function y(percent) { return 30 + 80 * (2 - log(percent < 0.01 ? 0.01 : percent) / log(10)) }

function label(left, top, anchor, colour, text) {
	printf "<text x='%.0f' y='%.0f' text-anchor='%s' fill='%s'>%s</text>\n", left, top, anchor, colour, text
}

function curve(name, colour,    i, points) {
	for (i = 0; i < count[name]; i++) {
		points = points sprintf("%.1f,%.1f ", xs[name, i], ys[name, i])
		printf "<circle cx='%.1f' cy='%.1f' r='3.5' fill='%s'/>\n", xs[name, i], ys[name, i], colour
	}
	printf "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>\n", points, colour
}

BEGIN { FS = "\t" }

{
	name = $1 ~ /slowdown/ ? "slowdown" : "error"
	i = count[name]++
	xs[name, i] = x($1 + 0)
	ys[name, i] = y($2)
}

END {
	print "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='400' font-family='sans-serif' font-size='13'>"
	print "<rect width='720' height='400' fill='white'/>"
	for (hz = 10; hz <= 100000; hz *= 10) {
		printf "<path d='M%.0f 30V350' stroke='#ddd'/>\n", x(hz)
		label(x(hz), 368, "middle", "#444", hz < 1000 ? hz " Hz" : hz / 1000 " kHz")
	}
	for (power = -2; power <= 2; power++) {
		printf "<path d='M70 %.0fH670' stroke='#ddd'/>\n", y(10 ^ power)
		label(62, y(10 ^ power) + 4, "end", "#444", 10 ^ power "%")
	}
	label(370, 390, "middle", "#444", "Sampling rate")
	curve("error", "#b3541e")
	curve("slowdown", "#1e62b3")
	label(xs["error", 1] + 10, ys["error", 1] - 10, "start", "#b3541e", "Error in a 1% function after 10 s")
	label(xs["slowdown", 2] + 14, ys["slowdown", 2] + 16, "start", "#1e62b3", "Slowdown of the 31-frame loop")
	print "</svg>"
}
