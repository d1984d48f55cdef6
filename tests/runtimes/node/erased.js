// SPDX-License-Identifier: GPL-2.0-or-later
// Calls a function that is little more than its two ends, and then has it deoptimised.
// It needs --allow-natives-syntax.
'use strict';
const cue = require('./cue');
const native = require('./native');

const CPU_MICROSECONDS = 1e6;

/** @param {number} value */
function tiny(value) {
	return value & 7;
}

function often() {
	let sum = 0;

	for (let i = 0; i < 1e5; i++)
		sum += tiny(i);
	return sum;
}

/** @param {number} microseconds */
function main(microseconds) {
	for (const before = process.cpuUsage(); process.cpuUsage(before).user < microseconds;)
		often();
}

main(CPU_MICROSECONDS / 5);
cue('ready');
main(CPU_MICROSECONDS);
native('DeoptimizeFunction', tiny);
cue('done');
