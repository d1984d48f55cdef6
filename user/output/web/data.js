// SPDX-License-Identifier: GPL-2.0-or-later

/**
 * @typedef {{pid: number, tid: number, name: string, title: string, host: string, idle: boolean, tasks: boolean, side: number}} Thread or a group of parked tasks
 * @typedef {{title: string, name: string, occasion: string, account: string, cautions: string[], notes: string[]}} Words
 * @typedef {{verdict: string, scalePpm: number, z: number, boxZ: number, sharesOfNs: number}} Diff
 * @typedef {{file: number, isNewer: boolean, lines: [number: number, text: string][]}} Source
 */

/**
 * @typedef {{name: string, pid: number, tid: number}} Who
 * @typedef {{thread: Who, state: string, object: string, where: string}} ToldWait
 * @typedef {object} Why the first two are as in report -f json
 * @property {{start_ns: number, ns: number, waits: ToldWait[]}[]} deadlocks
 * @property {(ToldWait & {for_work: boolean, cause: {text: string}})[]} causes
 * @property {string[]} labels
 * @property {string} waits packed, for each event that is a thread's wait: its object's label, the µs of the
 *   whole wait before it and after it, a count, and so many stretches: row of causes + 1, holding
 *   thread + 1, label, and if there are several, ns
 */

/**
 * What output/html writes. A diff has two sides, and a report one. The last four are packed numbers.
 * @typedef {object} Data
 * @property {Words[]} words for each side
 * @property {number[]} periodsNs for each side
 * @property {Diff} [diff]
 * @property {Why} [why]
 * @property {boolean} inverted
 * @property {boolean} mine
 * @property {Thread[]} threads
 * @property {string[]} kinds
 * @property {string[]} states
 * @property {string[]} modules
 * @property {string[]} files
 * @property {string[]} places of waits
 * @property {Source[]} sources
 * @property {[name: string, module: number, kind: number, own: number][]} symbols
 * @property {[symbol: number, self: number, total: number][]} widenings of errors, by threads in step
 * @property {number} fromNs
 * @property {number} toNs
 * @property {number} stepNs within which a thread's samples of one stack are one event, or 0
 * @property {number} nodeCount
 * @property {number} stackCount
 * @property {number} eventCount
 * @property {string} frames symbol, file, line, its function's first line
 * @property {string} nodes the call tree, depth first, without its root: levels to go up, frame
 * @property {string} stacks how many nodes on from the previous one's; state × 2, + 1 if its
 *   events are sums; and of a wait its place
 * @property {string} events for each thread a count, and so many of: µs since the previous one,
 *   stack × 2, and unless it is one sample of one period + 1, then its length in µs, its weight as
 *   periods × 2 or ns × 2 + 1, and its samples
 */

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const DIGIT_OF = new Uint8Array(128).map((_, code) => DIGITS.indexOf(String.fromCharCode(code)));

export class Packed {
	/** @param {string} text */
	constructor(text) {
		this.text = text;
		this.at = 0;
	}

	get left() {
		return this.at < this.text.length;
	}

	next() {
		let value = 0;

		for (let scale = 1; ; scale *= 32) {
			const digit = DIGIT_OF[this.text.charCodeAt(this.at++)];

			value += (digit & 31) * scale;
			if (!(digit & 32)) return value;
		}
	}
}

/** @typedef {{symbol: number, file: number, line: number, firstLine: number}} Frame */

/** @type {(data: Data) => Frame[]} */
export function readFrames(data) {
	const frames = [];

	for (const packed = new Packed(data.frames); packed.left; )
		frames.push({ symbol: packed.next(), file: packed.next(), line: packed.next(), firstLine: packed.next() });
	return frames;
}

/** @param {Data} data */
export function readNodes(data) {
	const packed = new Packed(data.nodes);
	const parent = new Int32Array(data.nodeCount);
	const frame = new Int32Array(data.nodeCount).fill(-1);

	for (let node = 1; node < data.nodeCount; node++) {
		let above = node - 1;

		for (let up = packed.next(); up > 0; up--) above = parent[above];
		parent[node] = above;
		frame[node] = packed.next();
	}
	return { parent, frame };
}

/** State 0 is running. @param {Data} data */
export function readStacks(data) {
	const packed = new Packed(data.stacks);
	const node = new Int32Array(data.stackCount);
	const state = new Uint8Array(data.stackCount);
	const isSum = new Uint8Array(data.stackCount);
	const place = new Int32Array(data.stackCount);

	for (let stack = 0, at = 0; stack < data.stackCount; stack++) {
		node[stack] = at += packed.next();

		const code = packed.next();

		state[stack] = code >> 1;
		isSum[stack] = code & 1;
		if (state[stack]) place[stack] = packed.next();
	}
	return { node, state, isSum, place };
}

/** Thread t has those from first[t] up to first[t + 1]. A sample has no length. @param {Data} data */
export function readEvents(data) {
	const packed = new Packed(data.events);
	const first = new Int32Array(data.threads.length + 1);
	const time = new Float64Array(data.eventCount);
	const length = new Float64Array(data.eventCount);
	const weight = new Float64Array(data.eventCount);
	const stack = new Int32Array(data.eventCount);
	const samples = new Uint32Array(data.eventCount).fill(1);

	data.threads.forEach((thread, number) => {
		const period = data.periodsNs[thread.side];
		const end = first[number] + packed.next();

		for (let event = first[number], us = 0; event < end; event++) {
			time[event] = 1000 * (us += packed.next());

			const code = packed.next();

			stack[event] = code >>> 1;
			weight[event] = period;
			if (!(code & 1)) continue;
			length[event] = 1000 * packed.next();

			const units = packed.next();

			weight[event] = units % 2 ? (units - 1) / 2 : (units / 2) * period;
			samples[event] = packed.next();
		}
		first[number + 1] = end;
	});
	return { first, time, length, weight, stack, samples };
}

/**
 * As --time has it: a sample is in or out, and a wait is cut.
 * @type {(start: number, length: number, from: number, to: number) => number}
 */
export function partInRange(start, length, from, to) {
	// One formula for both keeps the code that the browser has optimised valid when a range is chosen.
	const span = Math.max(length, 1);

	return Math.max(0, Math.min(start + span, to) - Math.max(start, from)) / span;
}
