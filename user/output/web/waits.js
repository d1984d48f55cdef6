// SPDX-License-Identifier: GPL-2.0-or-later
import { append, appendButton, appendTable, byId, formatCount, formatInstant, formatTime } from "./common.js";
import { classOfState } from "./tracks.js";

const FIRST_WAITS = 10;
const MOST_LONGEST = 160;

/**
 * @typedef {import("./tree.js").Tally & {threads: number, lastThread: number, event: number, eventNs: number}} WaitSum
 *   with the wait that has most of it
 */

/** The waits of the selection: by cause, by place, and the longest. */
export class Waits {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {import("./reading.js").Reading} reading
	 * @param {(event: number) => void} visited
	 */
	constructor(model, reading, visited) {
		this.model = model;
		this.reading = reading;
		this.visited = visited;
	}

	/** @type {(sums: Map<number, WaitSum>, thread: number) => (key: number, event: number, ns: number) => void} */
	counterOf(sums, thread) {
		const { threads, periodsNs } = this.model.data;
		const { side, tasks } = threads[thread];
		const { samples } = this.model.events;
		const scale = this.model.scaleOf(thread);
		const periodSquared = (periodsNs[side] * scale) ** 2;

		return (key, event, ns) => {
			const scaled = ns * scale;
			let sum = sums.get(key);

			if (!sum) sums.set(key, (sum = { ns: 0, part: 0, variance: 0, threads: 0, lastThread: -1, event, eventNs: 0 }));
			sum.ns += scaled;
			sum.part += side * scaled;
			sum.variance += tasks ? (scaled * scaled) / samples[event] : samples[event] * periodSquared;
			if (sum.lastThread !== thread) sum.threads++;
			sum.lastThread = thread;
			if (ns <= sum.eventNs) return;
			sum.event = event;
			sum.eventNs = ns;
		};
	}

	/** Of the whole wait, of which the event may be a part. @param {number} event */
	lengthOf(event) {
		return this.model.causes?.lengthOfWhole(event) ?? this.model.events.length[event];
	}

	/** @param {number} event */
	startOf(event) {
		return this.model.causes?.startOfWhole(event) ?? this.model.events.time[event];
	}

	gather() {
		const { model } = this;
		const { first, stack } = model.events;
		const { state, isSum } = model.stacks;
		const place = model.places.ofStack;
		/** @type {Map<number, WaitSum>} */
		const places = new Map();
		/** @type {Map<number, WaitSum>} */
		const causes = new Map();
		/** @type {number[]} */
		let longest = [];
		let shortest = 0;
		const trim = () => (longest = longest.sort((a, b) => this.lengthOf(b) - this.lengthOf(a) || a - b).slice(0, MOST_LONGEST));

		model.chosen.forEach((chosen, thread) => {
			if (!chosen) return;

			const countPlace = this.counterOf(places, thread);
			const countCause = this.counterOf(causes, thread);
			const { tasks } = model.data.threads[thread];

			for (let event = first[thread], end = first[thread + 1], listedFrom = -1; event < end; event++) {
				const at = stack[event];
				const ns = state[at] && model.weightInRange(event);

				if (!ns) continue;
				countPlace(place[at] * model.data.states.length + state[at], event, ns);
				// Tasks' waits are not timed, and have no holder.
				if (tasks) continue;
				model.causes?.countRows(event, countCause);
				if (this.lengthOf(event) <= shortest || isSum[at] || this.startOf(event) === listedFrom) continue;
				listedFrom = this.startOf(event);
				if (longest.push(event) === 4 * MOST_LONGEST) shortest = this.lengthOf(trim()[MOST_LONGEST - 1]);
			}
		});
		return { places, causes, longest: trim() };
	}

	/** In the terminal's order, which has first what most deserves a look. @param {Map<number, WaitSum>} sums by row */
	appendCauses(sums) {
		const { model, reading } = this;
		const rows = model.data.why?.causes ?? [];
		/** @param {[number, WaitSum]} entry */
		const rank = ([row, sum]) => (row < 0 ? 2 * rows.length : row + (sum.ns < model.whole.ns / 100 ? rows.length : 0));

		if (!model.causes && !model.data.diff && model.hasWaits) append(byId("waits"), "p", "There are too many waits for their causes to be kept; take a part with report --time.", "caution");
		this.appendList("causes", Number.isFinite(model.from) ? "By cause (times are of the range, and the words of the whole recording)" : "By cause", [...reading.headings, "number:Threads", "short:Wait", "Who waited, and why"], [...sums].sort((a, b) => rank(a) - rank(b)), (line, [row, sum]) => {
			reading.appendCells(line, sum, model.whole);
			append(line, "td", formatCount(sum.threads), "number");
			if (row < 0) return void ["", "Others: those of idle threads, lost time, and the slightest"].forEach((text) => append(line, "td", text, "faint"));

			const { state, object, where, cause, for_work: isForWork } = rows[row];
			const why = cause.text || (state === "stopped" ? "until it was continued" : "for a CPU");
			const who = model.threadName(model.threadOf(sum.event)) + (sum.threads > 1 ? ` and ${formatCount(sum.threads - 1)} more` : "");

			append(line, "td", state, `kind ${classOfState(state)}`);

			const cell = append(line, "td");

			appendButton(cell, `${who}${isForWork ? ", for work" : ""}${object && `, on ${object}`}${where && `, in ${where}`}`, "link", () => this.visited(sum.event));
			append(cell, "p", why).title = why;
		});
	}

	/** Its object, and whoever held it up longest. @param {number} event */
	causeOf(event) {
		const { causes } = this.model;
		/** @type {Map<string, number>} */
		const sums = new Map();

		for (const { label, ns } of causes?.stretchesOf(event) ?? []) sums.set(label, (sums.get(label) ?? 0) + ns);
		return [causes?.objectOf(event) ?? "", [...sums].sort(([, a], [, b]) => b - a)[0]?.[0] ?? ""];
	}

	/**
	 * @template Item
	 * @param {string} id
	 * @param {string} title
	 * @param {string[]} headings
	 * @param {Item[]} items
	 * @param {(line: HTMLElement, item: Item) => void} fill
	 */
	appendList(id, title, headings, items, fill) {
		if (!items.length) return;
		append(byId("waits"), "h2", title);

		const body = appendTable(byId("waits"), headings);
		/** @param {number} count */
		const show = (count) => {
			for (const item of items.splice(0, count)) fill(append(body, "tr"), item);
			more.hidden = !items.length;
		};
		const more = appendButton(byId("waits"), "Show more", "link", () => {
			const shown = body.children.length;

			show(3 * shown);
			body.children[shown].querySelector("button")?.focus();
		});

		body.id = id;
		show(FIRST_WAITS);
	}

	/** A wait's kind and place, which leads to it on its track. @type {(line: HTMLElement, event: number) => void} */
	appendPlace(line, event) {
		const { model } = this;

		append(line, "td", model.stateOf(event), `kind ${classOfState(model.stateOf(event))}`);
		if (model.data.diff) append(line, "td", model.placeOf(event));
		else appendButton(append(line, "td"), model.placeOf(event), "link", () => this.visited(event));
	}

	draw() {
		const { model, reading } = this;
		const { places, causes, longest } = this.gather();
		const countsTasks = model.hasTasks && !model.data.diff;
		const rangeNs = Math.min(model.to, model.data.toNs) - Math.max(model.from, model.data.fromNs);
		/** @param {Map<number, WaitSum>} sums */
		const heaviest = (sums) => [...sums].sort(([, a], [, b]) => b.ns - a.ns);

		byId("waits").replaceChildren();
		if (!places.size) append(byId("waits"), "p", "These threads did not wait in this range.");
		this.appendCauses(causes);
		this.appendList("places", "By place", [...reading.headings, `number:${countsTasks ? "Tasks" : model.hasTasks ? "Groups" : "Threads"}`, "short:Wait", "Where"], heaviest(places), (line, [, sum]) => {
			reading.appendCells(line, sum, model.whole);
			append(line, "td", countsTasks ? (sum.ns / rangeNs).toFixed(1) : formatCount(sum.threads), "number");
			this.appendPlace(line, sum.event);
		});
		this.appendList("longest", "The longest", ["number:Length", "number:Start", "medium:Thread", "short:Wait", "Where", "medium:On", "medium:Held up by"], model.data.diff ? [] : longest, (line, event) => {
			append(line, "td", formatTime(this.lengthOf(event)), "number");
			append(line, "td", formatInstant(this.startOf(event), 10 * this.lengthOf(event)), "number");
			append(line, "td", model.threadName(model.threadOf(event)));
			this.appendPlace(line, event);
			for (const text of this.causeOf(event)) append(line, "td", text).title = text;
		});
	}
}
