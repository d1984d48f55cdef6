// SPDX-License-Identifier: GPL-2.0-or-later
// The benchmark's workload. It takes commands: a number of rounds to time, "start" or "stop". The
// profiler that those two control is the one behind --cpu-prof.
'use strict';
const fs = require('fs');
const inspector = require('inspector');

/** @param {number} id */
function makeOrder(id) {
	return { customer: `customer ${id % 97}`, price: (id * 31) % 101 };
}

function sumUp() {
	const totals = new Map();

	for (const { customer, price } of Array.from({ length: 500 }, (_, id) => makeOrder(id)))
		totals.set(customer, (totals.get(customer) ?? 0) + price);
	return [...totals].sort((a, b) => b[1] - a[1]);
}

/**
 * A server has a framework's frames above its own.
 * @param {number} depth
 * @returns {number}
 */
function filter(depth) {
	return depth ? filter(depth - 1) + 1 : sumUp().length;
}

/** @param {number} rounds */
function time(rounds) {
	const start = process.hrtime.bigint();

	for (let i = 0; i < rounds; i++)
		filter(20);
	return process.hrtime.bigint() - start;
}

const session = new inspector.Session();
const line = Buffer.alloc(64);

for (let size; (size = fs.readSync(0, line));) {
	const command = line.toString('latin1', 0, size).trim();
	let answer = 0;

	if (command === 'start') {
		session.connect();
		session.post('Profiler.enable');
		session.post('Profiler.setSamplingInterval', { interval: 1000 });
		session.post('Profiler.start');
	} else if (command === 'stop') {
		session.post('Profiler.stop', (_, { profile }) => { answer = profile.samples.length; });
		session.disconnect();
	} else {
		answer = time(Number(command));
	}
	fs.writeSync(1, `${answer}\n`);
}
