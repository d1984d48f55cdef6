// SPDX-License-Identifier: GPL-2.0-or-later
import { append, appendButton, appendTable, byId, formatCount, formatInstant, formatTime } from "./common.js";
import { classOfState } from "./tracks.js";
import { emptyTally } from "./tree.js";

const FIRST_WAITS = 10;
const MOST_LONGEST = 160;

/**
 * @typedef {import("./tree.js").Tally & {threads: number, lastThread: number, event: number, eventNs: number}} WaitSum
 *   with the wait that has most of it
 */

/** The waits of the selection: by place, and the longest. */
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

	/** @type {(sums: Map<number, WaitSum>, key: number, thread: number, event: number, ns: number) => void} */
	count(sums, key, thread, event, ns) {
		const { threads, periodsNs } = this.model.data;
		const { side } = threads[thread];
		const scale = this.model.scaleOf(thread);
		let sum = sums.get(key);

		if (!sum) sums.set(key, (sum = { ...emptyTally(), threads: 0, lastThread: -1, event, eventNs: 0 }));
		sum.ns += ns * scale;
		sum.part += side * ns * scale;
		sum.variance += this.model.events.samples[event] * (periodsNs[side] * scale) ** 2;
		sum.threads += Number(sum.lastThread !== thread);
		sum.lastThread = thread;
		if (ns > sum.eventNs) Object.assign(sum, { event, eventNs: ns });
	}

	gather() {
		const { model } = this;
		const { first, stack, length } = model.events;
		const { state, place } = model.stacks;
		const lost = model.data.states.indexOf("lost");
		/** @type {Map<number, WaitSum>} */
		const places = new Map();
		/** @type {number[]} */
		let longest = [];
		let shortest = 0;
		const trim = () => (longest = longest.sort((a, b) => length[b] - length[a] || a - b).slice(0, MOST_LONGEST));

		model.chosen.forEach((chosen, thread) => {
			for (let event = first[thread]; chosen && event < first[thread + 1]; event++) {
				const at = stack[event];
				const ns = state[at] && model.weightInRange(event);

				if (!ns) continue;
				this.count(places, place[at] * model.data.states.length + state[at], thread, event, ns);
				// Lost time is many waits in one.
				if (length[event] <= shortest || state[at] === lost) continue;
				if (longest.push(event) === 4 * MOST_LONGEST) shortest = length[trim()[MOST_LONGEST - 1]];
			}
		});
		return { places, longest: trim() };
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
		const { places, longest } = this.gather();
		/** @param {Map<number, WaitSum>} sums */
		const heaviest = (sums) => [...sums].sort(([, a], [, b]) => b.ns - a.ns);

		byId("waits").replaceChildren();
		if (!places.size) append(byId("waits"), "p", "These threads did not wait in this range.");
		this.appendList("places", "By place", [...reading.headings, "number:Threads", "short:Wait", "Where"], heaviest(places), (line, [, sum]) => {
			reading.appendCells(line, sum, model.whole);
			append(line, "td", formatCount(sum.threads), "number");
			this.appendPlace(line, sum.event);
		});
		this.appendList("longest", "The longest", ["number:Length", "number:Start", "medium:Thread", "short:Wait", "Where"], model.data.diff ? [] : longest, (line, event) => {
			append(line, "td", formatTime(model.events.length[event]), "number");
			append(line, "td", formatInstant(model.events.time[event], model.events.length[event] * 10), "number");
			append(line, "td", model.threadName(model.threadOf(event)));
			this.appendPlace(line, event);
		});
	}
}
