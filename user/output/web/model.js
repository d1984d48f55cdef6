// SPDX-License-Identifier: GPL-2.0-or-later

/**
 * What html.c writes. The last four are packed numbers.
 * @typedef {object} Data
 * @property {string} title
 * @property {string} occasion
 * @property {string} account
 * @property {string[]} cautions
 * @property {string[]} unnamed
 * @property {boolean} inverted
 * @property {{pid: number, tid: number, name: string, idle: boolean}[]} threads
 * @property {string[]} kinds
 * @property {string[]} modules
 * @property {[name: string, module: number, kind: number][]} symbols
 * @property {[symbol: number, self: number, total: number][]} widenings of errors, by threads in step
 * @property {number} periodNs
 * @property {number} fromNs where the first bin of time begins
 * @property {number} binNs
 * @property {number} bins
 * @property {string} nodes the call tree, depth first, without its root: levels to go up, symbol
 * @property {string} stacks how many nodes on from the previous one's, thread × 2 + whether it waits
 * @property {string} cells for each bin a count, and so many of: how many stacks on × 2, and
 *   unless that is one sample of one period + 1, then samples and their ns, or 0 for a period each
 * @property {string} spans waits and lost time that cross bins: stack, start, length, ns
 */

/**
 * A box of the flame graph. The root's symbol is -1.
 * @typedef {{symbol: number, ns: number, waitingNs: number, children: () => Box[]}} Box
 * @typedef {{symbol: number, self: number, total: number, selfError: number, totalError: number}} Row
 */

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @param {string} packed */
function unpack(packed) {
	const digitOf = new Uint8Array(128).map((_, code) => DIGITS.indexOf(String.fromCharCode(code)));
	const numbers = new Float64Array(packed.length);
	let count = 0;

	for (let i = 0, value = 0, scale = 1; i < packed.length; i++) {
		const digit = digitOf[packed.charCodeAt(i)];

		value += (digit & 31) * scale;
		scale *= 32;
		if (digit >= 32) continue;
		numbers[count++] = value;
		value = 0;
		scale = 1;
	}
	return numbers.subarray(0, count);
}

/** The profile, and its sums for the threads and the range of time that are chosen. */
export class Model {
	/** @param {Data} data */
	constructor(data) {
		const nodes = unpack(data.nodes);
		const count = nodes.length / 2 + 1;

		this.data = data;
		this.stacks = unpack(data.stacks);
		for (let at = 2; at < this.stacks.length; at += 2) this.stacks[at] += this.stacks[at - 2];
		this.cells = unpack(data.cells);
		this.spans = unpack(data.spans);
		this.parent = new Int32Array(count);
		this.symbol = new Int32Array(count).fill(-1);
		/** A node's descendants are those after it, up to this one. */
		this.end = new Int32Array(count).fill(count);
		for (let node = 1; node < count; node++) {
			let parent = node - 1;

			for (let up = nodes[2 * node - 2]; up > 0; up--) {
				this.end[parent] = node;
				parent = this.parent[parent];
			}
			this.parent[node] = parent;
			this.symbol[node] = nodes[2 * node - 1];
		}
		this.self = new Float64Array(count);
		this.total = new Float64Array(count);
		this.waiting = new Float64Array(count);
		this.selfVariance = new Float64Array(count);
		this.variance = new Float64Array(count);
		this.ranInBin = new Float64Array(data.bins);
		this.waitedInBin = new Float64Array(data.bins);
		this.hasSeveralThreads = false;
	}

	/**
	 * @param {boolean[]} threads which are chosen
	 * @param {number} from the first bin
	 * @param {number} to the one after the last
	 */
	select(threads, from, to) {
		const { parent, total, waiting, variance } = this;

		for (const sums of [this.self, waiting, this.selfVariance, this.ranInBin, this.waitedInBin])
			sums.fill(0);
		this.hasSeveralThreads = threads.filter(Boolean).length > 1;
		this.addCells(threads, from, to);
		this.addSpans(threads, from, to);
		total.set(this.self);
		variance.set(this.selfVariance);
		for (let node = total.length - 1; node > 0; node--) {
			total[parent[node]] += total[node];
			waiting[parent[node]] += waiting[node];
			variance[parent[node]] += variance[node];
		}
	}

	/** @type {(threads: boolean[], from: number, to: number) => void} */
	addCells(threads, from, to) {
		const { cells, stacks } = this;
		const period = this.data.periodNs;

		for (let at = 0, bin = 0; at < cells.length; bin++) {
			for (let left = cells[at++], stack = 0; left > 0; left--) {
				const step = cells[at++];
				const samples = step & 1 ? cells[at++] : 1;
				const ns = (step & 1 && cells[at++]) || samples * period;

				stack += step >>> 1;

				const node = stacks[2 * stack];
				const who = stacks[2 * stack + 1];

				if (!threads[who >> 1]) continue;
				(who & 1 ? this.waitedInBin : this.ranInBin)[bin] += ns;
				if (bin < from || bin >= to) continue;
				this.self[node] += ns;
				this.waiting[node] += who & 1 ? ns : 0;
				this.selfVariance[node] += who & 1 ? samples * period * period : (ns * ns) / samples;
			}
		}
	}

	/** @type {(threads: boolean[], from: number, to: number) => void} */
	addSpans(threads, from, to) {
		const { spans, stacks } = this;
		const { binNs, periodNs } = this.data;

		for (let at = 0; at < spans.length; at += 4) {
			const node = stacks[2 * spans[at]];
			const start = spans[at + 1] / binNs;
			const end = start + spans[at + 2] / binNs;
			const nsPerBin = spans[at + 3] / (end - start);
			const ns = (Math.min(end, to) - Math.max(start, from)) * nsPerBin;
			const who = stacks[2 * spans[at] + 1];
			const inBin = who & 1 ? this.waitedInBin : this.ranInBin;

			if (!threads[who >> 1]) continue;
			for (let bin = Math.floor(start); bin < end; bin++)
				inBin[bin] += (Math.min(end, bin + 1) - Math.max(start, bin)) * nsPerBin;
			if (ns <= 0) continue;
			this.self[node] += ns;
			this.waiting[node] += who & 1 ? ns : 0;
			this.selfVariance[node] += periodNs * periodNs;
		}
	}

	/**
	 * Half of a share's 95% interval, in points, for independent samples, as tally.c has it.
	 * @param {number} ns
	 * @param {number} variance
	 */
	error(ns, variance) {
		const share = ns / this.total[0];
		const rest = Math.max(this.variance[0] - variance, 0);

		return (196 * Math.sqrt((1 - share) ** 2 * variance + share ** 2 * rest)) / this.total[0];
	}

	/** @returns {Row[]} */
	rows() {
		const { symbol, end, total } = this;
		const count = this.data.symbols.length;
		const sums = new Float64Array(4 * count);
		// Up to this node, a function is its own descendant, and its total is counted already.
		const countedUntil = new Int32Array(count);
		const widenings = new Float64Array(2 * count).fill(1);

		for (let node = 1; node < total.length; node = total[node] ? node + 1 : end[node]) {
			const at = 4 * symbol[node];

			sums[at] += this.self[node];
			sums[at + 1] += this.selfVariance[node];
			if (node < countedUntil[symbol[node]]) continue;
			countedUntil[symbol[node]] = end[node];
			sums[at + 2] += total[node];
			sums[at + 3] += this.variance[node];
		}
		if (this.hasSeveralThreads)
			for (const [index, ...factors] of this.data.widenings) widenings.set(factors, 2 * index);
		return this.data.symbols
			.map((_, index) => ({
				symbol: index,
				self: sums[4 * index],
				total: sums[4 * index + 2],
				selfError: this.error(sums[4 * index], sums[4 * index + 1]) * widenings[2 * index],
				totalError: this.error(sums[4 * index + 2], sums[4 * index + 3]) * widenings[2 * index + 1],
			}))
			.filter((row) => row.total && this.kindOf(row.symbol) !== "thread");
	}

	/**
	 * The time of the stacks that hold a match.
	 * @param {boolean[]} matches for each symbol
	 */
	matchedNs(matches) {
		let ns = 0;

		for (let node = 1; node < this.total.length; ) {
			if (matches[this.symbol[node]]) {
				ns += this.total[node];
				node = this.end[node];
			} else {
				node++;
			}
		}
		return ns;
	}

	/** @type {(node: number) => Box} */
	box(node) {
		const children = () => {
			const boxes = [];

			for (let child = node + 1; child < this.end[node]; child = this.end[child])
				if (this.total[child]) boxes.push(this.box(child));
			return boxes;
		};

		return { symbol: this.symbol[node], ns: this.total[node], waitingNs: this.waiting[node], children };
	}

	/** The inverted tree is far larger than the other, so it is made only where it is looked at. */
	invertedRoot() {
		const pairs = [];

		for (let node = 1; node < this.self.length; node++) if (this.self[node]) pairs.push(node, node);
		return { ...this.box(0), children: this.callers(pairs) };
	}

	/**
	 * @param {number[]} pairs of a leaf and the node to which its stack has been followed up
	 * @returns {() => Box[]}
	 */
	callers(pairs) {
		/** @type {Box[] | undefined} */
		let boxes;

		return () => (boxes ??= this.groupCallers(pairs));
	}

	/** @type {(pairs: number[]) => Box[]} */
	groupCallers(pairs) {
		/** @type {({box: Box, pairs: number[]} | undefined)[]} */
		const groupOf = [];
		const boxes = [];

		for (let at = 0; at < pairs.length; at += 2) {
			const leaf = pairs[at];
			const node = pairs[at + 1];
			const symbol = this.symbol[node];
			let group = groupOf[symbol];

			if (!group) {
				/** @type {number[]} */
				const next = [];

				group = { box: { symbol, ns: 0, waitingNs: 0, children: this.callers(next) }, pairs: next };
				groupOf[symbol] = group;
				boxes.push(group.box);
			}
			group.box.ns += this.self[leaf];
			// A wait's label ends its stack, so a leaf's own time is all of one sort.
			if (this.waiting[leaf] === this.total[leaf]) group.box.waitingNs += this.self[leaf];
			if (this.parent[node]) group.pairs.push(leaf, this.parent[node]);
		}
		return boxes.sort((a, b) => b.ns - a.ns);
	}

	kindsInUse() {
		const used = new Uint8Array(this.data.symbols.length);

		for (let node = 1; node < this.symbol.length; node++) used[this.symbol[node]] = 1;
		return this.data.symbols.filter((_, symbol) => used[symbol]).map(([, , kind]) => this.data.kinds[kind]);
	}

	/** @param {number} symbol */
	nameOf(symbol) {
		return symbol < 0 ? "all" : this.data.symbols[symbol][0];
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
