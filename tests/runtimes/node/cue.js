// SPDX-License-Identifier: GPL-2.0-or-later
'use strict';
const fs = require('fs');

/**
 * Lets a test attach its recorder before the work begins, and stop it before the process ends.
 * @param {string} state
 */
module.exports = function cue(state) {
	fs.writeSync(1, `${state}\n`);
	fs.readSync(0, Buffer.alloc(1));
};
