// SPDX-License-Identifier: GPL-2.0-or-later
import { append, appendButton, formatCount, formatInstant, formatShare, formatTime } from "./common.js";

const MOST_HOLDERS = 5;
const LONGEST_CHAIN = 6;

/** "lock wait, 600.0 ms" @type {(model: import("./model.js").Model, event: number) => string} */
export function describeEvent(model, event) {
	const { length, weight, samples } = model.events;

	if (model.isOfTasks(event)) return `${model.stateOf(event)}, ${formatTime(weight[event])} of parked tasks' time`;
	if (length[event] && model.isSum(event)) return `${model.stateOf(event)}, ${formatTime(weight[event])} within ${formatTime(length[event])}`;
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

		const causes = model.causesOf(event);

		if (causes) this.appendCauses(into, event, causes);
		this.appendStack(into, event);
	}

	/** @type {(into: HTMLElement, event: number, causes: import("./causes.js").Causes) => void} */
	appendCauses(into, event, causes) {
		const whole = causes.lengthOfWhole(event);
		/** By holder: all its time, and its longest stretch. @type {Map<number | string, {ns: number, stretch: import("./causes.js").Stretch}>} */
		const holders = new Map();

		if (whole > 1.01 * this.model.events.length[event]) append(into, "p", `It is part of a wait of ${formatTime(whole)}, from ${formatInstant(causes.startOfWhole(event), whole)}.`);
		if (causes.objectOf(event)) append(into, "p", `On ${causes.objectOf(event)}`).id = "object";
		for (const stretch of causes.stretchesOf(event)) {
			const holder = stretch.thread < 0 ? stretch.label : stretch.thread;
			const known = holders.get(holder);

			if (stretch.label) holders.set(holder, { ns: (known?.ns ?? 0) + stretch.ns, stretch: known && known.stretch.ns >= stretch.ns ? known.stretch : stretch });
		}
		if (!holders.size) return;
		append(into, "h3", "Held up by");

		const list = append(into, "ul");

		list.id = "holders";
		for (const { ns, stretch } of [...holders.values()].sort((a, b) => b.ns - a.ns).slice(0, MOST_HOLDERS)) {
			const item = append(list, "li");

			append(item, "span", formatShare(ns, this.model.events.weight[event]));
			this.appendChain(append(item, "div"), stretch, [this.model.threadOf(event)]);
		}
		if (holders.size > MOST_HOLDERS) append(into, "p", `and ${formatCount(holders.size - MOST_HOLDERS)} more`, "faint");
	}

	/**
	 * What the holder did in the middle of a stretch, and if it waited too, for whom.
	 * @type {(into: HTMLElement, stretch: import("./causes.js").Stretch, before: number[], ns?: number) => void}
	 */
	appendChain(into, { thread, label, from, to }, before, ns = (from + to) / 2) {
		const { model } = this;
		const line = append(into, "p", before.length > 1 ? "↳ " : "");

		if (thread < 0) return void line.append(label.includes("(") ? label : `[${label}]`);

		const event = model.eventNear(thread, ns, Math.max(model.data.stepNs, 2 * model.data.periodsNs[0]));

		appendButton(line, event < 0 ? label : model.threadName(thread), "link", () => this.visited(model.eventNear(thread, ns), ns)).title = "Show its track at that moment";
		if (before.includes(thread)) return void line.append(" again");
		if (event < 0) return;

		const object = model.causesOf(event)?.objectOf(event);

		line.append(`: ${model.stateOf(event)}${object ? ` on ${object}` : ""} in ${model.placeOf(event)}`);

		const stretches = model.causesOf(event)?.stretchesOf(event) ?? [];
		const next = stretches.find((one) => one.to > ns) ?? stretches.at(-1);

		if (next?.label && before.length < LONGEST_CHAIN) this.appendChain(into, next, [...before, thread], ns);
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
