// SPDX-License-Identifier: GPL-2.0-or-later

/**
 * Time, with the variance of its sampling. Its part is what waited, or in a diff, what is B's.
 * @typedef {{ns: number, part: number, variance: number}} Tally
 * @typedef {{symbol: number, self: Tally, total: Tally}} Row
 * @typedef {Tally & {symbol: number, children: () => Box[]}} Box of the flame graph; children come heaviest first
 */

export const ROOT = -1;

export const emptyTally = () => ({ ns: 0, part: 0, variance: 0 });

/** Many tallies, without an object for each. */
export class Tallies {
	/** @param {number} count */
	constructor(count) {
		this.ns = new Float64Array(count);
		this.part = new Float64Array(count);
		this.variance = new Float32Array(count);
		this.isNew = true;
	}

	/** Memory that is never written costs nothing, and many profiles have no parts. */
	clear() {
		if (!this.isNew) for (const sums of [this.ns, this.part, this.variance]) sums.fill(0);
		this.isNew = false;
	}

	/** @type {(at: number, from: Tallies, index: number) => void} */
	add(at, from, index) {
		this.ns[at] += from.ns[index];
		if (from.part[index] > 0) this.part[at] += from.part[index];
		this.variance[at] += from.variance[index];
	}

	/** @type {<T extends Tally>(sum: T, at: number) => T} */
	addTo(sum, at) {
		sum.ns += this.ns[at];
		sum.part += this.part[at];
		sum.variance += this.variance[at];
		return sum;
	}

	/** @param {number} at */
	at(at) {
		return this.addTo(emptyTally(), at);
	}
}

/** A box, with what its children are made of once they are asked for. */
class Group {
	/**
	 * @param {number} symbol
	 * @param {(members: number[]) => Box[]} expand
	 */
	constructor(symbol, expand) {
		this.symbol = symbol;
		this.ns = 0;
		this.part = 0;
		this.variance = 0;
		/** @type {number[]} */
		this.members = [];
		this.expand = expand;
		/** @type {Box[] | undefined} */
		this.boxes = undefined;
	}

	children() {
		return (this.boxes ??= this.expand(this.members));
	}
}

/**
 * A call tree of functions at their lines, depth first. Boxes merge its nodes by function, and are
 * made only where they are looked at.
 */
export class Tree {
	/**
	 * @param {Int32Array} parent
	 * @param {Int32Array} frame
	 * @param {Int32Array} nodeOfStack
	 * @param {import("./data.js").Frame[]} frames
	 */
	constructor(parent, frame, nodeOfStack, frames) {
		const count = parent.length;

		this.parent = parent;
		this.frame = frame;
		this.nodeOfStack = nodeOfStack;
		this.symbol = new Int32Array(count).fill(ROOT);
		/** A node's descendants are those after it, up to this one. */
		this.end = new Int32Array(count).fill(count, 0, 1);
		for (let node = count - 1; node > 0; node--) {
			this.symbol[node] = frames[frame[node]].symbol;
			this.end[node] ||= node + 1;
			this.end[parent[node]] ||= this.end[node];
		}
		/** For each node, the one whose function has its self time, if those can differ. @type {Int32Array | undefined} */
		this.payer = undefined;
		this.self = new Tallies(count);
		this.total = new Tallies(count);
		/** While boxes are gathered: for each symbol, its own. @type {(Group | undefined)[]} */
		this.groupOf = Array.from(frames, () => undefined);
	}

	/** @param {Tallies} ofStacks */
	sum(ofStacks) {
		const { self, total, parent, nodeOfStack } = this;

		self.clear();
		for (let stack = 0; stack < nodeOfStack.length; stack++) self.add(nodeOfStack[stack], ofStacks, stack);
		total.clear();
		for (let node = parent.length - 1; node > 0; node--) {
			if (self.ns[node] > 0) total.add(node, self, node);
			if (total.ns[node] > 0) total.add(parent[node], total, node);
		}
	}

	/** The node after this one, past those without time. @param {number} node */
	next(node) {
		for (node++; node < this.end.length && !this.total.ns[node]; ) node = this.end[node];
		return node;
	}

	/** @type {(symbols: number) => Row[]} */
	rows(symbols) {
		const { symbol, end, payer } = this;
		const self = new Tallies(symbols);
		const total = new Tallies(symbols);
		// Up to this node, a function is its own descendant, and its total is counted already.
		const countedUntil = new Int32Array(symbols);
		const rows = [];

		for (let node = this.next(0); node < end.length; node = this.next(node)) {
			self.add(symbol[payer ? payer[node] : node], this.self, node);
			if (node < countedUntil[symbol[node]]) continue;
			countedUntil[symbol[node]] = end[node];
			total.add(symbol[node], this.total, node);
		}
		for (let at = 0; at < symbols; at++) if (total.ns[at]) rows.push({ symbol: at, self: self.at(at), total: total.at(at) });
		return rows;
	}

	/**
	 * The time of the stacks that hold a match.
	 * @param {boolean[]} matches for each symbol
	 */
	matched(matches) {
		const sum = emptyTally();

		for (let node = this.next(0); node < this.end.length; ) {
			if (matches[this.symbol[node]]) this.total.addTo(sum, node);
			node = this.next(matches[this.symbol[node]] ? this.end[node] - 1 : node);
		}
		return sum;
	}

	/**
	 * A function's time by caller, callee and frame. A stack counts once for each, however it recurses.
	 * @param {number} wanted its symbol
	 */
	around(wanted) {
		const { symbol, end, parent, payer } = this;
		/** @type {() => Map<number, Tally & {until: number}>} */
		const sums = () => new Map();
		const found = { whole: sums(), callers: sums(), callees: sums(), frames: sums(), selves: sums(), self: emptyTally() };
		/** @type {(into: ReturnType<typeof sums>, key: number, node: number, from?: Tallies) => void} */
		const count = (into, key, node, from = this.total) => {
			let sum = into.get(key);

			if (!sum) into.set(key, (sum = { ns: 0, part: 0, variance: 0, until: 0 }));
			if (node < sum.until) return;
			from.addTo(sum, node);
			if (from === this.total) sum.until = end[node];
		};

		for (let node = this.next(0); node < end.length; node = this.next(node)) {
			const paying = payer ? payer[node] : node;

			if (symbol[parent[node]] === wanted) count(found.callees, symbol[node], node);
			if (symbol[paying] === wanted) {
				count(found.selves, this.frame[paying], node, this.self);
				this.self.addTo(found.self, node);
			}
			if (symbol[node] !== wanted) continue;
			count(found.whole, 0, node);
			count(found.callers, symbol[parent[node]], node);
			count(found.frames, this.frame[node], node);
		}
		return { ...found, total: found.whole.get(0) ?? emptyTally() };
	}

	/** The nodes from this one up to the root, without the root. @param {number} node */
	ancestry(node) {
		const nodes = [];

		for (; node; node = this.parent[node]) nodes.push(node);
		return nodes;
	}

	/**
	 * The symbols of the boxes that lead to where a function is heaviest. Empty if it has no time.
	 * @type {(wanted: number, inverted: boolean) => number[]}
	 */
	wayTo(wanted, inverted) {
		const { self, total, end } = this;
		let best = 0;

		for (let node = this.next(0); node < end.length; node = this.next(node))
			if (this.symbol[node] === wanted && (!best || total.ns[node] > total.ns[best])) best = node;

		let leaf = best;

		for (let node = best; inverted && best && node < end[best]; node++) if (self.ns[node] > self.ns[leaf]) leaf = node;

		const way = this.ancestry(leaf).map((node) => this.symbol[node]);

		return inverted ? way.slice(0, way.indexOf(wanted) + 1) : way.reverse();
	}

	/** @type {(inverted: boolean) => Box} */
	root(inverted) {
		const leaves = () => {
			const pairs = [];

			for (let node = this.next(0); node < this.end.length; node = this.next(node)) if (this.self.ns[node]) pairs.push(node, node);
			return this.callers(pairs);
		};

		return this.total.addTo(new Group(ROOT, inverted ? leaves : () => this.callees([0])), 0);
	}

	/** @type {(groups: Group[], symbol: number, expand: Group["expand"]) => Group} */
	group(groups, symbol, expand) {
		return (this.groupOf[symbol] ??= groups[groups.push(new Group(symbol, expand)) - 1]);
	}

	/** @param {Group[]} groups */
	finish(groups) {
		for (const { symbol } of groups) this.groupOf[symbol] = undefined;
		return groups.sort((a, b) => b.ns - a.ns || a.symbol - b.symbol);
	}

	/** @type {Group["expand"]} */
	callees = (nodes) => {
		const { end, total } = this;
		/** @type {Group[]} */
		const groups = [];

		for (const node of nodes) {
			for (let child = node + 1; child < end[node]; child = end[child]) {
				if (!total.ns[child]) continue;

				const { members } = total.addTo(this.group(groups, this.symbol[child], this.callees), child);

				if (end[child] > child + 1) members.push(child);
			}
		}
		return this.finish(groups);
	};

	/** Takes pairs of a leaf and the node to which its stack has been followed up. @type {Group["expand"]} */
	callers = (pairs) => {
		/** @type {Group[]} */
		const groups = [];

		for (let at = 0; at < pairs.length; at += 2) {
			const node = pairs[at + 1];
			const { members } = this.self.addTo(this.group(groups, this.symbol[node], this.callers), pairs[at]);

			if (this.parent[node]) members.push(pairs[at], this.parent[node]);
		}
		return this.finish(groups);
	};

	/**
	 * Gives the time of waits and collections to the code that they stand under, as own_code.c does.
	 * @param {boolean[]} pays for each symbol
	 * @param {boolean[]} passesOn for each symbol
	 */
	chargeToCode(pays, passesOn) {
		const { symbol, parent } = this;
		const nearest = new Int32Array(parent.length);

		for (let node = 1; node < parent.length; node++) nearest[node] = pays[symbol[node]] ? node : nearest[parent[node]];
		this.payer = nearest.map((code, node) => (code && passesOn[symbol[node]] ? code : node));
	}

	/**
	 * The same stacks without other people's code, as own_code.c makes them.
	 * @param {boolean[]} own for each symbol
	 * @param {boolean[]} code for each symbol
	 * @param {number} otherFrame stands for the code of a stack that has none of the user's
	 * @param {import("./data.js").Frame[]} frames
	 */
	folded(own, code, otherFrame, frames) {
		const count = this.parent.length;
		const parent = [0];
		const frame = [-1];
		const kept = new Int32Array(count);
		// 0 while there has been no code, 1 for other code alone, 2 from the user's own on.
		const holds = new Uint8Array(count);
		// For stacks of other code alone: the frames that remain, as a place in a list of such chains.
		const chainOf = new Int32Array(count);
		const chains = [{ before: 0, frame: -1, node: 0, longer: new Map() }];
		/** @type {(above: number, added: number) => number} */
		const add = (above, added) => frame.push(added) && parent.push(above) - 1;

		for (let node = 1; node < count; node++) {
			const above = this.parent[node];
			const symbol = this.symbol[node];

			kept[node] = code[symbol] && !own[symbol] ? kept[above] : add(kept[above], this.frame[node]);
			holds[node] = own[symbol] ? 2 : Math.max(holds[above], Number(code[symbol]));
			chainOf[node] = chainOf[above];
			if (holds[node] === 2 || (code[symbol] && holds[above])) continue;

			const added = code[symbol] ? otherFrame : this.frame[node];
			const { longer } = chains[chainOf[above]];

			if (!longer.has(added)) longer.set(added, chains.push({ before: chainOf[above], frame: added, node: 0, longer: new Map() }) - 1);
			chainOf[node] = longer.get(added);
		}

		// Each chain becomes a branch of its own, which boxes merge with the others.
		const nodeOfStack = this.nodeOfStack.map((node) => {
			const chain = chains[chainOf[node]];
			const links = [];

			if (holds[node] !== 1) return kept[node];
			for (let link = chain; !chain.node && link !== chains[0]; link = chains[link.before]) links.push(link.frame);
			return (chain.node ||= links.reduceRight((above, added) => add(above, added), 0));
		});

		return new Tree(Int32Array.from(parent), Int32Array.from(frame), nodeOfStack, frames);
	}
}
