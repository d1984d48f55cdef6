// SPDX-License-Identifier: GPL-2.0-or-later
import { append, appendButton, formatCount, formatInstant, formatTime } from "./common.js";

/** "lock wait, 600.0 ms" @type {(model: import("./model.js").Model, event: number) => string} */
export function describeEvent(model, event) {
	const { length, weight, samples } = model.events;

	if (length[event]) return `${model.stateOf(event)}, ${formatTime(length[event])}`;
	return `${model.stateOf(event)}, ${samples[event] > 1 ? `${formatCount(samples[event])} samples` : "a sample"} of ${formatTime(weight[event])}`;
}

/** One sample or wait, with its stack. */
export class SampleView {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {(symbol: number) => void} opened
	 * @param {(event: number, ns?: number) => void} visited
	 */
	constructor(model, opened, visited) {
		this.model = model;
		this.opened = opened;
		this.visited = visited;
	}

	/** @type {(into: HTMLElement, event: number) => void} */
	fill(into, event) {
		const { model } = this;
		const { time, length } = model.events;
		const when = length[event] ? `from ${formatInstant(time[event], length[event])} to ${formatInstant(model.endOf(event), length[event])}` : `at ${formatInstant(time[event])}`;
		const thread = model.threadOf(event);

		append(into, "h2", describeEvent(model, event).replace(/^./, (first) => first.toUpperCase()).replace(/^Io/, "I/O")).tabIndex = -1;
		appendButton(append(into, "p", `${model.threadName(thread)} in process ${model.data.threads[thread].pid}, ${when}. `), "Zoom to it", "link", () => this.visited(event));
		this.appendStack(into, event);
	}

	/** @type {(into: HTMLElement, event: number) => void} */
	appendStack(into, event) {
		const { model } = this;
		const { tree } = model;

		append(into, "h3", "Stack, from the innermost");

		const list = append(into, "ol");

		list.id = "stack";
		for (const node of tree.ancestry(tree.nodeOfStack[model.events.stack[event]])) {
			const { symbol, file, line } = model.frames[tree.frame[node]];

			if (model.kindOf(symbol) === "thread") continue;

			const item = append(list, "li");

			appendButton(item, model.nameOf(symbol), `name ${model.kindOf(symbol)}`, () => this.opened(symbol));
			append(item, "span", line ? `${model.data.files[file].split("/").pop()}:${line}` : model.moduleOf(symbol), "faint");
		}
	}
}
