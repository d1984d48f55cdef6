// SPDX-License-Identifier: GPL-2.0-or-later
import { append, appendButton, appendTable, formatCount, formatShare } from "./common.js";
import { emptyTally, ROOT } from "./tree.js";

const FIRST_CALLS = 6;
const CONTEXT_LINES = 3;
const LONGEST_LEAD = 40; // lines from a function's first to a sampled one, as html/sources.c has it

/** @typedef {{self: import("./tree.js").Tally, total: import("./tree.js").Tally, firstLine: number}} SampledLine */

/** One function: who calls it, what it calls, and its time by line. */
export class FunctionView {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {import("./reading.js").Reading} reading
	 * @param {(symbol: number) => void} opened
	 */
	constructor(model, reading, opened) {
		this.model = model;
		this.reading = reading;
		this.opened = opened;
	}

	/** @type {(into: HTMLElement, symbol: number) => void} */
	fill(into, symbol) {
		const { model, reading } = this;
		const found = model.tree.around(symbol);

		append(into, "h2", model.nameOf(symbol)).tabIndex = -1;
		append(into, "p", model.moduleOf(symbol), "faint");
		if (!found.total.ns) {
			append(into, "p", model.mine && !model.data.symbols[symbol][3] ? "It is not your code, so its time is its callers'." : "It has no time in these threads and this range.");
			return;
		}
		append(into, "p", `With its calls: ${reading.describe(found.total, symbol)}`);
		append(into, "p", `Itself: ${reading.describe(found.self, symbol)}`);
		found.callers.delete(ROOT);
		this.appendCalls(into, "callers", "Called by", found.callers, found.total);
		this.appendCalls(into, "callees", "Calls", found.callees, found.total);
		this.appendLines(into, symbol, found);
	}

	/** @type {(into: HTMLElement, id: string, title: string, sums: Map<number, import("./tree.js").Tally>, whole: import("./tree.js").Tally) => void} */
	appendCalls(into, id, title, sums, whole) {
		if (!sums.size) return;

		const calls = [...sums].sort(([, a], [, b]) => b.ns - a.ns);
		const body = appendTable(into, [...this.reading.headings, title]);
		/** @param {number} count */
		const show = (count) => {
			for (const [symbol, time] of calls.splice(0, count)) {
				const line = append(body, "tr");

				this.reading.appendCells(line, time, whole);
				appendButton(append(line, "td"), this.model.nameOf(symbol), `name ${this.model.kindOf(symbol)}`, () => this.opened(symbol));
			}
			more.hidden = !calls.length;
			more.textContent = more.title = `Show more (${formatCount(calls.length)} left)`;
		};
		const more = appendButton(into, "", "link", () => {
			const shown = body.children.length;

			show(4 * shown);
			body.children[shown].querySelector("button")?.focus();
		});

		body.id = id;
		show(FIRST_CALLS);
	}

	/** @type {(into: HTMLElement, symbol: number, found: ReturnType<import("./tree.js").Tree["around"]>) => void} */
	appendLines(into, symbol, found) {
		const { model } = this;
		/** @type {Map<number, Map<number, SampledLine>>} */
		const files = new Map();

		for (const [frame, total] of [...found.frames].sort(([, a], [, b]) => b.ns - a.ns)) {
			const { file, line, firstLine } = model.frames[frame];

			if (!files.has(file)) files.set(file, new Map());
			files.get(file)?.set(line, { total, self: found.selves.get(frame) ?? emptyTally(), firstLine });
		}
		if ([...files.values()].some((lines) => [...lines.keys()].some(Boolean)))
			for (const [file, lines] of files) this.appendFile(into, file, lines, found.total);
		else if (model.moduleOf(symbol))
			append(into, "p", "The recording has no lines for it: build with -g, or add debug files with hrsample symbolize.", "faint remark");
	}

	/** @type {(into: HTMLElement, file: number, lines: Map<number, SampledLine>, whole: import("./tree.js").Tally) => void} */
	appendFile(into, file, lines, whole) {
		const { data } = this.model;
		const source = data.sources.find((one) => one.file === file);
		const texts = new Map(source?.lines);
		const shown = new Set(lines.keys());
		let before = 0;

		for (const [line, { firstLine }] of lines) {
			const from = firstLine && firstLine <= line && line - firstLine <= LONGEST_LEAD ? firstLine : line - CONTEXT_LINES;

			for (let near = from; line && near <= line + CONTEXT_LINES; near++) if (texts.has(near)) shown.add(near);
		}
		append(into, "h3", data.files[file] || "No source file");
		if (data.diff) append(into, "p", "Each side has its own line numbers, which an edit may have moved.", "faint");
		else if (source?.isNewer) append(into, "p", "The source is newer than the recording; its lines may have moved.", "caution");
		else if (!source && file) append(into, "p", "Its text is not in this page; name its folder with --source-dir.", "faint");

		const scroller = append(into, "div", "", "lines");
		const body = appendTable(scroller, [...this.reading.headings, ...(data.diff ? [] : ["number:Itself"]), "number:Line", ""]);

		for (const number of [...shown].sort((a, b) => a - b)) {
			const line = append(body, "tr", "", before && number > before + 1 ? "after-gap" : "");
			const sampled = lines.get(number);

			if (sampled) this.reading.appendCells(line, sampled.total, whole);
			else this.reading.headings.forEach(() => append(line, "td"));
			if (!data.diff) append(line, "td", sampled?.self.ns ? formatShare(sampled.self.ns, whole.ns) : "", "number");
			append(line, "td", number ? String(number) : "none", "number faint");
			append(line, "td", texts.get(number), "code");
			line.classList.toggle("hot", Boolean(sampled && sampled.total.ns >= whole.ns / 20));
			before = number;
		}
	}
}
