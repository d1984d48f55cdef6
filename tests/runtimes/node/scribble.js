// SPDX-License-Identifier: GPL-2.0-or-later
// Loads a library from under optimised and interpreted frames.
'use strict';

/**
 * @param {number} depth
 * @param {(...values: unknown[]) => unknown} work
 * @returns {number}
 */
function descend(depth, work) {
	return depth ? descend(depth - 1, work) + 1 : Number(work({ exports: {} }, process.argv[2]));
}

for (let i = 0; i <= 20000; i++)
	descend(10, i < 20000 ? [Boolean, Array.isArray][i % 2] : process.dlopen);
