// SPDX-License-Identifier: GPL-2.0-or-later
'use strict';

/** @param {number} rounds */
function inner(rounds) {
	let total = 0;
	for (let round = 0; round < rounds; round++)
		total = (total + round) | 0;
	return total;
}

/** @param {number} rounds */
function outer(rounds) {
	return inner(rounds) + 1;
}

// Until it is compiled, a function has no frame of its own.
for (let i = 0; i < 5000; i++)
	outer(10);
for (const end = Date.now() + Number(process.argv[2]) * 1000; Date.now() < end;)
	outer(100000);
