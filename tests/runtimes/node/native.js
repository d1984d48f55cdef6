// SPDX-License-Identifier: GPL-2.0-or-later
'use strict';

/**
 * Calls one of V8's own functions, whose syntax no linter knows.
 * @param {string} name
 * @param {Function} target
 */
module.exports = function native(name, target) {
	return new Function('target', `return %${name}(target)`)(target);
};
