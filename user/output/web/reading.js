// SPDX-License-Identifier: GPL-2.0-or-later
// How times are put into figures and colours: as shares in a report, and as changes in a diff.
import { append, formatShare, formatTime } from "./common.js";

/**
 * @typedef {import("./tree.js").Tally} Time
 * @typedef {object} Column of the table of functions
 * @property {string} key
 * @property {string} title
 * @property {(row: import("./tree.js").Row) => number} value
 * @property {(cell: HTMLElement, row: import("./tree.js").Row) => void} fill
 * @typedef {Shares | Changes} Reading
 */

/**
 * By how much threads in step widen the error of a function's own time, or of its total.
 * @param {import("./model.js").Model} model
 * @returns {(symbol: number, total: boolean) => number}
 */
function widenings(model) {
	const factors = new Map(model.data.widenings.map(([symbol, ...both]) => [symbol, both]));

	return (symbol, total) => (model.hasSeveralThreads && factors.get(symbol)?.[Number(total)]) || 1;
}

/** @type {(key: string, title: string, value: Column["value"]) => Column} */
function timeColumn(key, title, value) {
	return { key, title, value, fill: (cell, row) => (cell.textContent = value(row) >= 1 ? formatTime(value(row)) : "") };
}

export class Shares {
	/** @param {import("./model.js").Model} model */
	constructor(model) {
		this.model = model;
		this.widening = widenings(model);
		this.headings = ["number:Share", "number:Time"];
		this.columns = [
			this.shareColumn("self", "Self"),
			this.shareColumn("total", "Total"),
			...(model.hasWaits
				? [timeColumn("running", "Running", ({ total }) => total.ns - total.part), timeColumn("waiting", "Waiting", ({ total }) => total.part)]
				: [timeColumn("self-time", "Self time", ({ self }) => self.ns), timeColumn("total-time", "Total time", ({ total }) => total.ns)]),
		];
	}

	/** Half of a share's 95% interval, in points, for independent samples, as tally.c has it. @param {Time} time */
	error({ ns, variance }) {
		const { whole } = this.model;
		const share = ns / whole.ns;

		return (196 * Math.sqrt((1 - share) ** 2 * variance + share ** 2 * Math.max(whole.variance - variance, 0))) / whole.ns;
	}

	/** @type {(key: "self" | "total", title: string) => Column} */
	shareColumn(key, title) {
		return {
			key,
			title,
			value: (row) => row[key].ns,
			fill: (cell, row) => {
				this.fillShare(cell, row[key].ns, this.model.whole.ns);
				append(cell, "small", `±${(this.error(row[key]) * this.widening(row.symbol, key === "total")).toFixed(1)}`);
			},
		};
	}

	/** @type {(cell: HTMLElement, ns: number, whole: number) => void} */
	fillShare(cell, ns, whole) {
		cell.textContent = formatShare(ns, whole);
		cell.classList.add("bar");
		cell.style.setProperty("--share", cell.textContent);
	}

	/** The cells below the headings. @type {(line: HTMLElement, time: Time, whole: Time) => void} */
	appendCells(line, time, whole) {
		this.fillShare(append(line, "td", "", "number"), time.ns, whole.ns);
		append(line, "td", formatTime(time.ns), "number");
	}

	/** @param {Time} time */
	brief(time) {
		return `${formatShare(time.ns, this.model.whole.ns)}, ${formatTime(time.ns)}`;
	}

	/** @type {(time: Time, symbol: number) => string} */
	describe({ ns, part }) {
		return `${formatShare(ns, this.model.whole.ns)} of all, ${formatTime(ns)}${part ? `, ${part < ns ? formatTime(part) : "all"} of it waiting` : ""}`;
	}

	/** The class and the style of a box. @param {import("./tree.js").Box} box */
	paint({ symbol, ns, part }) {
		// A shade of its own sets each function apart from its neighbours.
		const style = `--shade:${((symbol + 2) * 13) % 32}%;--split:${100 - (100 * part) / (ns || 1)}%`;

		return [this.model.kindOf(symbol) + (part ? " waits" : ""), style];
	}

	/** Classes and words. @param {Set<string>} kinds that are in use */
	legend(kinds) {
		const code = ["user", "kernel", "jit", "interpreted"].filter((kind) => kinds.has(kind));
		/** @param {string} kind */
		const word = (kind) => ({ jit: "JIT", gc: "garbage collection" })[kind] ?? kind;

		return [
			...code.map((kind) => [kind, word(kind)]),
			...(this.model.hasWaits ? code.map((kind) => [`${kind} waiting`, `${word(kind)}, waiting`]) : []),
			...["wait", "runnable", "gc"].filter((kind) => kinds.has(kind)).map((kind) => [kind, word(kind)]),
		];
	}
}

export class Changes {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {import("./data.js").Diff} diff
	 */
	constructor(model, diff) {
		this.model = model;
		this.diff = diff;
		this.widening = widenings(model);
		this.headings = ["number:In A", "number:In B", "number:Change"];
		this.columns = [
			this.changeColumn("self", "Change"),
			this.changeColumn("total", "With calls"),
			timeColumn("a", "Self in A", ({ self }) => self.ns - self.part),
			timeColumn("b", "Self in B", ({ self }) => self.part),
		];
	}

	/**
	 * As comparison.c has it.
	 * @param {Time} time
	 * @param {number} z the standard errors that it must exceed
	 */
	change({ ns, part: after, variance }, z) {
		const before = ns - after;
		const { sharesOfNs, scalePpm } = this.diff;
		const [beforeUnit, afterPeriod] = this.model.data.periodsNs;
		let larger = Math.max(variance, (before * afterPeriod * scalePpm) / 1e6 + after * beforeUnit);

		if (sharesOfNs) larger *= Math.max(0, 1 - Math.min(before, after) / sharesOfNs);

		const by = after - before;
		const error = Math.max(z * Math.sqrt(larger), 1000);
		const text = Math.abs(by) < 500 ? "0" : (by < 0 ? "-" : "+") + formatTime(Math.abs(by));

		return { before, after, by, error, text, trend: Math.abs(by) <= error ? "same" : by > 0 ? "grew" : "shrank" };
	}

	/** @type {(cell: HTMLElement, change: ReturnType<Changes["change"]>) => void} */
	fillChange(cell, { text, trend, error }) {
		cell.textContent = trend === "same" ? `${text} ~` : text;
		cell.classList.add(trend);
		cell.title = `± ${formatTime(error)}${trend === "same" ? ": within sampling error" : ""}`;
	}

	/** @type {(key: "self" | "total", title: string) => Column} */
	changeColumn(key, title) {
		/** @param {import("./tree.js").Row} row */
		const of = (row) => this.change(row[key], this.diff.z * this.widening(row.symbol, key === "total"));

		return {
			key,
			title,
			// Real changes come before all that are chance.
			value: (row) => (of(row).trend === "same" ? -1 / (1 + Math.abs(of(row).by)) : Math.abs(of(row).by)),
			fill: (cell, row) => row[key].ns && this.fillChange(cell, of(row)),
		};
	}

	/** @type {(line: HTMLElement, time: Time, whole: Time) => void} */
	appendCells(line, time) {
		const change = this.change(time, this.diff.boxZ);

		append(line, "td", formatTime(change.before), "number");
		append(line, "td", formatTime(change.after), "number");
		this.fillChange(append(line, "td", "", "number"), change);
	}

	/** @param {Time} time */
	brief(time, z = this.diff.z) {
		const { before, after, text, trend } = this.change(time, z);

		return `${formatTime(before)} in A, ${formatTime(after)} in B: ${text}${trend === "same" ? ", within sampling error" : ""}`;
	}

	/** @type {(time: Time, symbol: number) => string} */
	describe(time, symbol) {
		return this.brief(time, this.diff.boxZ * this.widening(symbol, true));
	}

	/** @param {import("./tree.js").Box} box */
	paint(box) {
		const { before, after, by, trend } = this.change(box, this.diff.boxZ * this.widening(box.symbol, true));
		// Full colour where the time doubled or halved.
		const strength = Math.min(1, (2 * Math.abs(by)) / Math.max(before, after, 1));

		return [trend, `--shade:${trend === "same" ? 0 : Math.round(65 * (1 - strength))}%`];
	}

	legend() {
		return [
			["grew", "grew"],
			["shrank", "shrank"],
			["same", "within sampling error (~). Widths are of A and B together."],
		];
	}
}
