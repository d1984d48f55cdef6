// SPDX-License-Identifier: GPL-2.0-or-later
import { Packed, partInRange } from "./data.js";

/**
 * A part of a wait that had one holder.
 * @typedef {object} Stretch
 * @property {number} from
 * @property {number} to
 * @property {number} ns its weight
 * @property {number} row in the table of causes, or -1
 * @property {number} thread the holder, or -1 if it is none of the page's
 * @property {string} label the holder's name, or what else ended the wait; "" for a wait for a CPU
 */

/** What each wait was on, and who held it up. */
export class Causes {
	/**
	 * @param {import("./data.js").Why} why
	 * @param {import("./model.js").Model} model
	 */
	constructor(why, model) {
		this.why = why;
		this.model = model;
		/** @type {number[]} */
		const numbers = [];
		const packed = new Packed(why.waits);
		const { stack, first } = model.events;
		const { state } = model.stacks;

		/** For each wait, where its numbers begin. */
		this.startOf = new Int32Array(stack.length);
		for (let event = 0, thread = 0; event < stack.length; event++) {
			while (event >= first[thread + 1]) thread++;
			if (!state[stack[event]] || model.data.threads[thread].tasks) continue;
			this.startOf[event] = numbers.length;
			numbers.push(packed.next(), packed.next(), packed.next());

			const count = packed.next();

			numbers.push(count);
			for (let left = count; left > 0; left--) numbers.push(packed.next() - 1, packed.next() - 1, packed.next(), count > 1 ? packed.next() : model.events.weight[event]);
		}
		this.numbers = numbers;
	}

	/** Or "". @param {number} event */
	objectOf(event) {
		return this.why.labels[this.numbers[this.startOf[event]]];
	}

	/** When the whole wait began, of which the event may be a part. @param {number} event */
	startOfWhole(event) {
		return this.model.events.time[event] - 1000 * this.numbers[this.startOf[event] + 1];
	}

	/** @param {number} event */
	lengthOfWhole(event) {
		const at = this.startOf[event];

		return this.model.events.length[event] && this.model.events.length[event] + 1000 * (this.numbers[at + 1] + this.numbers[at + 2]);
	}

	/**
	 * Gives each stretch's row and its weight in the range. It makes no objects, since it runs for every wait.
	 * @type {(event: number, count: (row: number, event: number, ns: number) => void) => void}
	 */
	countRows(event, count) {
		const { numbers, model } = this;
		const { time, length, weight } = model.events;

		for (let at = this.startOf[event] + 4, left = numbers[at - 1], from = time[event]; left > 0; left--, at += 4) {
			const span = (length[event] * numbers[at + 3]) / weight[event];
			const kept = numbers[at + 3] * partInRange(from, span, model.from, model.to);

			if (kept) count(numbers[at], event, kept);
			from += span;
		}
	}

	/** In the order of time. @type {(event: number) => Stretch[]} */
	stretchesOf(event) {
		const { numbers } = this;
		const { time, length, weight } = this.model.events;
		const stretches = [];

		for (let at = this.startOf[event] + 4, left = numbers[at - 1], from = time[event]; left > 0; left--, at += 4) {
			const ns = numbers[at + 3];

			stretches.push({ from, to: (from += (length[event] * ns) / weight[event]), ns, row: numbers[at], thread: numbers[at + 1], label: this.why.labels[numbers[at + 2]] });
		}
		return stretches;
	}
}
