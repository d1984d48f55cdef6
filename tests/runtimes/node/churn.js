// SPDX-License-Identifier: GPL-2.0-or-later
// Makes function after function, and has each optimised, deoptimised and collected, while the rest
// is moved. The calls that lead to one spell its number, in base 4 from the lowest digit.
'use strict';
const vm = require('vm');
const cue = require('./cue');

const DIGITS = 5;
// Few samples find a made function before it is freed, so a fast machine needs more rounds to get enough.
const LEAST_ROUNDS = 100, LEAST_CPU_MICROSECONDS = 6e6;
let made, argument;
const kept = new Array(2000);

/** @typedef {(rest: number, left: number) => number} Step */
/** @type {Step[]} */
const steps = [
	function Digit0(rest, left) { return steps[left ? rest & 3 : 4](rest >> 2, left - 1); },
	function Digit1(rest, left) { return steps[left ? rest & 3 : 4](rest >> 2, left - 1); },
	function Digit2(rest, left) { return steps[left ? rest & 3 : 4](rest >> 2, left - 1); },
	function Digit3(rest, left) { return steps[left ? rest & 3 : 4](rest >> 2, left - 1); },
	function Entry() { return made(argument); },
];

/** @param {number} number */
function make(number) {
	return vm.runInThisContext(`(() => {
		function Made${number}_leaf(value) {
			let sum = 0;
			for (let i = 1; i < 100; i++)
				sum = (sum + value * i) % 1009;
			return sum;
		}
		return function Made${number}(value) { return Made${number}_leaf(value) + 1; };
	})()`, { filename: `made${number}.js` });
}

/** @param {number} number */
function round(number) {
	for (let i = 0; i < 6000; i++) {
		// Late in the round it gets a kind of number that its optimised code cannot take.
		argument = i === 5000 ? 0.5 : i;
		kept[i % kept.length] = [steps[number & 3](number >> 2, DIGITS - 1), {}];
	}
}

// With every step seen from every other, none is inlined.
for (let i = 0; i < 1024; i++) {
	made = i % 2 ? Math.abs : Math.sign;
	steps[i & 3](i >> 2, DIGITS - 1);
}
cue('ready');

const watched = [];

(function work(number) {
	made = make(number);
	watched.push(new WeakRef(made));
	round(number);
	if (number % 5 === 0)
		global.gc();
	if (number < LEAST_ROUNDS || process.cpuUsage().user < LEAST_CPU_MICROSECONDS)
		return setImmediate(work, number + 1);
	console.log('freed', watched.filter((reference) => !reference.deref()).length);
	return cue('done');
})(1);
