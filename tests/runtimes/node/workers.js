// SPDX-License-Identifier: GPL-2.0-or-later
// Two workers run at once, and then two others, whose heaps may get the same addresses.
'use strict';
const { once } = require('events');
const { Worker } = require('worker_threads');
const cue = require('./cue');

/** @param {number} number */
function work(number) {
	return once(new Worker(`
		function spin${number}() { let sum = 0; for (let i = 0; i < 1e5; i++) sum = (sum + i) % 1009; return sum; }
		function run${number}() { let sum = 0; for (let i = 0; i < 400; i++) sum += spin${number}(); return sum; }
		run${number}();`, { eval: true }), 'exit');
}

cue('ready');
Promise.all([0, 1].map(work)).then(() => Promise.all([2, 3].map(work))).then(() => cue('done'));
