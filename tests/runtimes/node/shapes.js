// SPDX-License-Identifier: GPL-2.0-or-later
// Reaches spin in many ways, and prints each stack as V8 itself sees it.
'use strict';
const cue = require('./cue');

let tells = false;
const sink = { total: 0 };

function tell() {
	Error.stackTraceLimit = 100;
	Error.prepareStackTrace = (_, frames) => frames;
	const frames = new Error().stack.filter((frame) => frame.getFileName() === __filename);

	console.log('stack', frames.slice(2, -1).reverse()
		.map((frame) => `${frame.getFunctionName()}:${frame.getLineNumber()}`).join(';'));
}

function spin() {
	if (tells)
		tell();
	for (let i = 0; i < 3000; i++)
		sink.total = (sink.total + i) & 0xffff;
	return 1;
}

function small() {
	return spin() + 1;
}

/** @param {number} depth */
function recurse(depth = 5) {
	if (depth)
		return recurse(depth - 1) + 1;
	return spin();
}

function fail() {
	spin();
	throw sink;
}

function rescue() {
	try {
		fail();
	} catch {
		small();
	}
}

function* generate() {
	yield spin();
}

class Box {
	constructor() {
		this.content = spin();
	}
}

function größe() {
	spin();
}

const bound = small.bind(null);
const works = [
	small, recurse, rescue, größe,
	function construct() { return new Box(); },
	function iterate() { return [...generate()]; },
	function callBound() { return bound(1, 2, 3); },
	function sort() { return [2, 1].sort(small); },
	function forEach() { [1].forEach(small); },
	function parse() { return JSON.parse('1', small); },
];

function main() {
	const end = Date.now() + 1000 * Number(process.argv[2]);

	tells = true;
	for (let rounds = 0; rounds < 1500 || Date.now() < end; rounds++) {
		for (let i = 0; i < works.length; i++)
			(0, works[i])();
		tells = false;
	}
}

cue('ready');
main();
cue('done');
