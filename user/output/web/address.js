// SPDX-License-Identifier: GPL-2.0-or-later
import { clamp } from "./common.js";

/**
 * All that decides what the page shows.
 * @typedef {object} View
 * @property {string} tab
 * @property {string} thread the key of one of the picker's choices
 * @property {number} from in ns
 * @property {number} to
 * @property {string[][]} zoom each zoom that was made, as the boxes that it went down through
 * @property {string} search
 * @property {boolean} inverted
 * @property {boolean} mine
 * @property {string} sort a column's key, after a - to turn it round
 * @property {number} symbol the function that is open, or -1
 * @property {number} event the sample or wait that is open, or -1
 */

/**
 * Changes the view. Changes of one gesture, such as typing, make one entry in the history.
 * @typedef {(changes: Partial<View>, gesture?: string) => void} Go
 */

// Browsers refuse a page that changes its address some tens of times a second.
const WRITES_A_SECOND = 10;

/** Keeps the view in the URL's fragment, and in the history. */
export class Address {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {View} opening
	 */
	constructor(model, opening) {
		this.model = model;
		this.opening = opening;
		this.gesture = "";
		this.timer = 0;
		/** When the latest writes were made. @type {number[]} */
		this.writes = [];
		/** @type {(() => void) | undefined} */
		this.pending = undefined;
	}

	/** @param {number} symbol */
	namesakes(symbol) {
		return this.model.data.symbols.flatMap(([name], other) => (name === this.model.nameOf(symbol) ? [other] : []));
	}

	/** @param {View} view */
	encode(view) {
		const { model, opening } = this;
		const fields = new URLSearchParams();

		for (const key of /** @type {const} */ (["tab", "thread", "search", "sort"])) if (view[key] !== opening[key]) fields.set(key, view[key]);
		for (const key of /** @type {const} */ (["inverted", "mine"])) if (view[key] !== opening[key]) fields.set(key, view[key] ? "1" : "0");
		if (view.from !== opening.from || view.to !== opening.to) fields.set("time", `${view.from / 1e9}_${view.to / 1e9}`);
		if (view.zoom.length) fields.set("zoom", view.zoom.map((steps) => steps.join(".")).join("_"));
		if (view.symbol >= 0) fields.set("function", model.nameOf(view.symbol));
		if (view.symbol >= 0 && this.namesakes(view.symbol).length > 1) fields.set("namesake", String(this.namesakes(view.symbol).indexOf(view.symbol)));
		if (view.event >= 0) fields.set("event", String(view.event));
		return `#${fields}`;
	}

	/** Whatever makes no sense is as the page opens. @returns {View} */
	read() {
		const { model, opening } = this;
		const fields = new URLSearchParams(location.hash.slice(1));
		const [from, to] = (fields.get("time") ?? "").split("_").map((text) => clamp(Math.round(Number(text) * 1e9), opening.from, opening.to));
		const named = model.data.symbols.findIndex(([name]) => name === fields.get("function"));
		const event = Number(fields.get("event") ?? -1);
		/** @param {"inverted" | "mine"} key */
		const flag = (key) => (fields.has(key) ? fields.get(key) === "1" : opening[key]);

		clearTimeout(this.timer);
		this.pending = undefined;
		this.gesture = "";
		return {
			tab: fields.get("tab") ?? opening.tab,
			thread: fields.get("thread") ?? opening.thread,
			...(from < to && !model.data.diff ? { from, to } : { from: opening.from, to: opening.to }),
			zoom: fields.get("zoom")?.split("_").map((steps) => steps.split(".")) ?? [],
			search: fields.get("search") ?? "",
			inverted: flag("inverted"),
			mine: flag("mine"),
			sort: fields.get("sort") ?? opening.sort,
			symbol: named < 0 ? -1 : (this.namesakes(named)[Number(fields.get("namesake"))] ?? named),
			event: Number.isInteger(event) && event >= 0 && event < model.data.eventCount ? event : -1,
		};
	}

	/** @type {(view: View, gesture?: string) => void} */
	write(view, gesture = "") {
		const hash = this.encode(view);
		const continues = gesture && gesture === this.gesture;
		const now = performance.now();
		const replace = () => history.replaceState(null, "", hash);

		clearTimeout(this.timer);
		if (!continues) this.pending?.();
		this.pending = undefined;
		this.writes = this.writes.filter((time) => time > now - 1000);
		if (hash === (location.hash || "#")) return;
		this.gesture = gesture;
		if (continues && this.writes.length >= WRITES_A_SECOND) {
			this.pending = replace;
			this.timer = setTimeout(replace, 1000 / WRITES_A_SECOND);
			return;
		}
		this.writes.push(now);
		if (continues) replace();
		else history.pushState(null, "", hash);
	}
}
