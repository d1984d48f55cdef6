// SPDX-License-Identifier: GPL-2.0-or-later
// Runs megabytes of generated code, and then has V8 give all of its pages back.
'use strict';
const vm = require('vm');
const cue = require('./cue');

const FUNCTIONS = 400, STATEMENTS = 200, CPU_MICROSECONDS = 4e5;
const BODY = 'sum = (sum + value) % 1009;'.repeat(STATEMENTS);

/** @type {((value: number) => number)[]} */
const made = Array.from({ length: FUNCTIONS }, (_, number) =>
	vm.runInThisContext(`(function made${number}(value) { let sum = 0; ${BODY} return sum; })`));

function runAll() {
	for (const run of made)
		run(1);
}

runAll();
cue('ready');
for (const before = process.cpuUsage(); process.cpuUsage(before).user < CPU_MICROSECONDS;)
	runAll();
made.length = 0;
for (let i = 0; i < 3; i++)
	global.gc();
cue('done');
