// SPDX-License-Identifier: GPL-2.0-or-later
// Has optimised functions thrown out in the middle of a long call, which one of their inlined functions made.
// V8 then points their return addresses at an exit. It needs --allow-natives-syntax.
'use strict';
const cue = require('./cue');
const native = require('./native');

const CPU_MICROSECONDS = 3e5;

/** @type {Function | undefined} */
let doomed;

function spin() {
	if (!doomed)
		return 0;
	native('DeoptimizeFunction', doomed);
	Error.prepareStackTrace = (_, frames) => frames;
	console.log('stack', new Error().stack.filter((frame) => frame.getFileName() === __filename).slice(1).reverse()
		.map((frame) => `${frame.getFunctionName()}:${frame.getLineNumber()}`).join(';'));
	for (const before = process.cpuUsage(); process.cpuUsage(before).user < CPU_MICROSECONDS;)
		continue;
	doomed = undefined;
	return 1;
}

function inner() {
	return spin();
}

function middle() {
	return inner();
}

// With no check in it, its first exit is the call's.
function bare() {
	return middle();
}

/** @param {{ count: number }} box */
function checked(box) {
	box.count += middle();
	return box.count + inner();
}

/** @param {Function} outer @param {string} optimise */
function run(outer, optimise) {
	for (const each of [inner, middle, outer])
		native('PrepareFunctionForOptimization', each);
	for (let i = 0; i < 3; i++)
		outer({ count: i });
	native(optimise, outer);
	outer({ count: 0 });
	doomed = outer;
	outer({ count: 0 });
}

native('NeverOptimizeFunction', spin);
native('NeverOptimizeFunction', run);
cue('ready');
run(bare, process.argv[2]);
run(checked, process.argv[2]);
cue('done');
