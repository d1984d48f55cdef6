// SPDX-License-Identifier: GPL-2.0-or-later
// Spends its time in code that has no name: a WebAssembly function that counts its argument down.
'use strict';
const cue = require('./cue');

const bytes = Buffer.from('0061736d0100000001060160017f017f03020100070801047370696e0000' +
	'0a120110000340200041016b22000d000b20000b', 'hex');
const { spin } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;

function outer() {
	return spin(3e6);
}

cue('ready');
for (let i = 0; i < 200; i++)
	outer();
cue('done');
