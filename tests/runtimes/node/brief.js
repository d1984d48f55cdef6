// SPDX-License-Identifier: GPL-2.0-or-later
// An ordinary script that ends after a second of CPU time: objects, strings, JSON, a sort and a regular expression.
'use strict';

/** @param {number} id */
function makeOrder(id) {
	return { id, customer: `customer ${id % 97}`, prices: Array.from({ length: 5 }, (_, i) => (id * i) % 101) };
}

/** @param {{customer: string, prices: number[]}[]} orders */
function sumUp(orders) {
	const totals = new Map();

	for (const { customer, prices } of orders) {
		const key = /\d+/.exec(customer)[0];

		totals.set(key, (totals.get(key) ?? 0) + prices.reduce((sum, price) => sum + price));
	}
	return [...totals].sort((a, b) => b[1] - a[1]);
}

while (process.cpuUsage().user < 1e6)
	sumUp(JSON.parse(JSON.stringify(Array.from({ length: 500 }, (_, id) => makeOrder(id)))));
