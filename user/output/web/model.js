// SPDX-License-Identifier: GPL-2.0-or-later
import { Causes } from "./causes.js";
import { partInRange, readEvents, readFrames, readNodes, readStacks } from "./data.js";
import { emptyTally, ROOT, Tallies, Tree } from "./tree.js";

const CODE_KINDS = ["user", "kernel", "jit", "interpreted"];
const WAIT_KINDS = ["wait", "runnable"];
const PLACE_DEPTH = 3; // as waits.c has it

/** @typedef {{ofStack: Int32Array, names: string[]}} Places of waits */

/** The profile, and its sums for the threads and the range of time that are chosen. */
export class Model {
	/** @param {import("./data.js").Data} data */
	constructor(data) {
		const { parent, frame } = readNodes(data);

		this.data = data;
		this.frames = readFrames(data);
		this.poolThreads();
		this.stacks = readStacks(data);
		this.events = readEvents(data);
		/** @type {Causes | undefined} */
		this.causes = data.why && new Causes(data.why, this);
		this.fullTree = new Tree(parent, frame, this.stacks.node, this.frames);
		/** @type {Tree | undefined} */
		this.ownTree = undefined;
		/** @type {Places | undefined} */
		this.ownPlaces = undefined;
		this.statesInUse = [...data.states.keys()].filter((state) => this.stacks.state.includes(state));
		this.hasWaits = this.statesInUse.some(Boolean);

		const other = data.symbols.findIndex(([name]) => name === "[other code]");
		const symbol = other >= 0 ? other : data.symbols.push(["[other code]", data.modules.push("") - 1, data.kinds.indexOf("mark"), 0]) - 1;

		this.otherFrame = this.frames.push({ symbol, file: 0, line: 0, firstLine: 0 }) - 1;
		this.ofStacks = new Tallies(data.stackCount);
		this.whole = emptyTally();
		/** For each thread. @type {boolean[]} */
		this.chosen = [];
		this.from = -Infinity;
		this.to = Infinity;
		this.mine = false;
		this.hasSeveralThreads = false;
		/** The tree whose sums are those of the selection. @type {Tree | undefined} */
		this.summed = undefined;
	}

	/** Threads whose names differ only in a number share one box, or a pool would cut the graph into slivers. */
	poolThreads() {
		const { symbols } = this.data;
		/** @type {Map<string, number>} */
		const firstOfPool = new Map();
		const pooled = symbols.map(([name], symbol) => {
			if (this.kindOf(symbol) !== "thread") return symbol;

			const pool = name.replace(/\d+/g, "*");
			const first = firstOfPool.get(pool) ?? symbol;

			firstOfPool.set(pool, first);
			if (first !== symbol) symbols[first][0] = pool;
			return first;
		});

		for (const frame of this.frames) frame.symbol = pooled[frame.symbol];
	}

	/** @type {(chosen: boolean[], from: number, to: number) => void} */
	select(chosen, from, to) {
		Object.assign(this, { chosen, from, to, summed: undefined, whole: emptyTally() });
		// The widenings are the threads', if there are any.
		this.hasSeveralThreads = chosen.filter(Boolean).length > this.data.periodsNs.length && (!this.hasTasks || this.data.threads.every(({ tasks }) => tasks));
		this.ofStacks.clear();
		chosen.forEach((isChosen, thread) => isChosen && this.addThread(thread));
		for (let at = 0; at < this.data.stackCount; at++) this.ofStacks.addTo(this.whole, at);
	}

	/** Whether parked tasks are chosen, in place of threads. */
	get hasTasks() {
		return Boolean(this.data.threads[this.chosen.indexOf(true)]?.tasks);
	}

	/** What a thread's times are multiplied by: in a diff, B's are scaled to A. @param {number} thread */
	scaleOf(thread) {
		return this.data.diff && this.data.threads[thread].side ? this.data.diff.scalePpm / 1e6 : 1;
	}

	/** @param {number} thread */
	addThread(thread) {
		const { from, to } = this;
		const { time, length, weight, stack, samples } = this.events;
		const { ns, part, variance } = this.ofStacks;
		const { state } = this.stacks;
		const { side, tasks } = this.data.threads[thread];
		const isDiff = Boolean(this.data.diff);
		const scale = this.scaleOf(thread);
		const periodSquared = (this.data.periodsNs[side] * scale) ** 2;

		for (let event = this.events.first[thread], end = this.events.first[thread + 1]; event < end; event++) {
			const kept = weight[event] * scale * partInRange(time[event], length[event], from, to);
			const at = stack[event];

			if (kept === 0) continue;
			ns[at] += kept;
			if ((isDiff ? side : state[at]) > 0) part[at] += kept;
			// However long a wait is, only its ends are left to chance.
			variance[at] += !tasks && (state[at] > 0 || length[event] > 0) ? samples[event] * periodSquared : (kept * kept) / samples[event];
		}
	}

	/** @param {number} event */
	weightInRange(event) {
		return this.events.weight[event] * partInRange(this.events.time[event], this.events.length[event], this.from, this.to);
	}

	foldTree() {
		const { symbols } = this.data;
		const code = symbols.map((_, symbol) => CODE_KINDS.includes(this.kindOf(symbol)));
		const tree = this.fullTree.folded(
			symbols.map(([, , , own]) => Boolean(own)),
			code,
			this.otherFrame,
			this.frames,
		);

		tree.chargeToCode(
			code.map((isCode, symbol) => isCode || symbol === this.frames[this.otherFrame].symbol),
			symbols.map((_, symbol) => [...WAIT_KINDS, "gc"].includes(this.kindOf(symbol))),
		);
		return tree;
	}

	get tree() {
		const tree = this.mine ? (this.ownTree ??= this.foldTree()) : this.fullTree;

		if (this.summed !== tree) tree.sum(this.ofStacks);
		return (this.summed = tree);
	}

	/** The places of waits in the user's own code alone. @returns {Places} */
	findOwnPlaces() {
		const { parent, symbol, nodeOfStack } = this.tree;
		const isCode = this.data.symbols.map((_, one) => CODE_KINDS.includes(this.kindOf(one)) || one === this.frames[this.otherFrame].symbol);
		const isWait = this.data.symbols.map((_, one) => WAIT_KINDS.includes(this.kindOf(one)));
		const innermost = new Int32Array(parent.length);
		// With --causes, the holder's stack follows the wait.
		const hasWaited = new Uint8Array(parent.length);
		/** @type {Map<string, number>} */
		const numbers = new Map();

		for (let node = 1; node < parent.length; node++) {
			hasWaited[node] = hasWaited[parent[node]] || Number(isWait[symbol[node]]);
			innermost[node] = isCode[symbol[node]] && !hasWaited[node] ? node : innermost[parent[node]];
		}

		const ofStack = nodeOfStack.map((leaf, stack) => {
			if (!this.stacks.state[stack]) return 0;

			const calls = [];

			for (let node = innermost[leaf]; node && calls.length < PLACE_DEPTH; node = innermost[parent[node]]) calls.push(this.nameOf(symbol[node]));

			const name = calls.join(" < ") || this.data.places[this.stacks.place[stack]];

			return numbers.get(name) ?? numbers.set(name, numbers.size).size - 1;
		});

		return { ofStack, names: [...numbers.keys()] };
	}

	get places() {
		return this.mine ? (this.ownPlaces ??= this.findOwnPlaces()) : { ofStack: this.stacks.place, names: this.data.places };
	}

	/**
	 * Spreads a thread's time over equal bins.
	 * @param {number} thread
	 * @param {number} from
	 * @param {number} to
	 * @param {Float64Array[]} binsOfState
	 */
	spread(thread, from, to, binsOfState) {
		const { first, time, length, weight, stack } = this.events;
		const count = binsOfState[0].length;
		const perNs = count / (to - from);
		const { stepNs } = this.data;

		for (let event = first[thread]; event < first[thread + 1] && time[event] < to; event++) {
			const bins = binsOfState[this.stacks.state[stack[event]]];
			// Of samples that were merged, only the step is known.
			const isMerged = stepNs > 0 && !length[event];
			const start = (time[event] - (isMerged ? time[event] % stepNs : 0) - from) * perNs;
			const end = start + (isMerged ? stepNs : length[event] || weight[event]) * perNs;
			const nsPerBin = weight[event] / (end - start);

			for (let bin = Math.max(0, Math.floor(start)); bin < end && bin < count; bin++)
				bins[bin] += (Math.min(end, bin + 1) - Math.max(start, bin)) * nsPerBin;
		}
	}

	/** @param {number} event */
	threadOf(event) {
		return this.events.first.findIndex((first) => first > event) - 1;
	}

	/** @param {number} event */
	endOf(event) {
		return this.events.time[event] + (this.events.length[event] || this.events.weight[event]);
	}

	/**
	 * The thread's last event that has begun at that instant, or one before its first.
	 * @type {(thread: number, ns: number) => number}
	 */
	eventBefore(thread, ns) {
		let low = this.events.first[thread];

		for (let high = this.events.first[thread + 1]; low < high; ) {
			const middle = (low + high) >>> 1;

			if (this.events.time[middle] <= ns) low = middle + 1;
			else high = middle;
		}
		return low - 1;
	}

	/**
	 * The thread's event that is nearest to an instant, within a reach; or -1.
	 * @type {(thread: number, ns: number, reach?: number) => number}
	 */
	eventNear(thread, ns, reach = Infinity) {
		const { first, time } = this.events;
		const before = this.eventBefore(thread, ns);
		const back = before < first[thread] ? Infinity : Math.max(0, ns - this.endOf(before));
		const ahead = before + 1 < first[thread + 1] ? time[before + 1] - ns : Infinity;

		if (before > first[thread] && this.isSum(before) && this.endOf(before - 1) > ns) return before - 1;
		if (Math.min(back, ahead) >= reach) return -1;
		return back <= ahead ? before : before + 1;
	}

	/** Whether it is time from somewhere within its length, which other events may share. @param {number} event */
	isSum(event) {
		return this.stacks.isSum[this.events.stack[event]] > 0;
	}

	/** @param {number} event */
	stateOf(event) {
		return this.data.states[this.stacks.state[this.events.stack[event]]];
	}

	/** A wait's place, or a sample's innermost function. @param {number} event */
	placeOf(event) {
		const stack = this.events.stack[event];
		const tree = this.mine ? this.tree : this.fullTree;

		if (this.stacks.state[stack]) return this.places.names[this.places.ofStack[stack]];
		return this.nameOf(tree.symbol[tree.nodeOfStack[stack]]);
	}

	/** @param {number} thread */
	threadName(thread) {
		const { name, tid, tasks, idle } = this.data.threads[thread];

		return tasks ? `${name} (${idle ? "idle" : "parked"})` : `${name} (${tid})`;
	}

	/** It is then no wait, but stands for so many tasks from one scan to the next. @param {number} event */
	isOfTasks(event) {
		return this.data.threads[this.threadOf(event)].tasks;
	}

	/** The causes, if the event is a wait and the page has any. @param {number} event */
	causesOf(event) {
		return this.stacks.state[this.events.stack[event]] && !this.isOfTasks(event) ? this.causes : undefined;
	}

	/** For each symbol, whether any stack holds it. */
	symbolsInUse() {
		const used = new Uint8Array(this.data.symbols.length);
		const { symbol } = this.fullTree;

		for (let node = 1; node < symbol.length; node++) used[symbol[node]] = 1;
		return Array.from(used, Boolean);
	}

	/** @param {number} symbol */
	nameOf(symbol) {
		return symbol === ROOT ? "all" : this.data.symbols[symbol][0];
	}

	/** @param {number} symbol */
	moduleOf(symbol) {
		return symbol < 0 ? "" : this.data.modules[this.data.symbols[symbol][1]];
	}

	/** @param {number} symbol */
	kindOf(symbol) {
		return symbol < 0 ? "thread" : this.data.kinds[this.data.symbols[symbol][2]];
	}
}
