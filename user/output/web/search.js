// SPDX-License-Identifier: GPL-2.0-or-later
import { append, appendButton, byId } from "./common.js";

/** Finds the functions that a query means, and says what it found. */
export class Search {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {import("./reading.js").Reading} reading
	 * @param {(name: string) => void} pickThread
	 */
	constructor(model, reading, pickThread) {
		this.model = model;
		this.reading = reading;
		this.pickThread = pickThread;
		this.isFunction = model.symbolsInUse().map((used, symbol) => (used && model.kindOf(symbol) !== "thread") || model.nameOf(symbol) === "[other code]");
		/** For each symbol; empty while no function is searched for. @type {boolean[]} */
		this.matches = [];
	}

	/**
	 * Text that some name holds is taken as it is, so that "[io wait]" and "operator+" need no escapes.
	 * @param {string} query
	 * @returns {(name: string) => boolean}
	 */
	matcher(query) {
		const lower = query.toLowerCase();
		/** @param {string} name */
		const holds = (name) => name.toLowerCase().includes(lower);
		const { symbols, threads } = this.model.data;

		if (symbols.some(([name], symbol) => this.isFunction[symbol] && holds(name)) || threads.some(({ name }) => holds(name))) return holds;

		const pattern = new RegExp(query, "i");

		return (name) => pattern.test(name);
	}

	/** @param {string} typed */
	run(typed) {
		const { model } = this;
		const output = byId("matched");
		const query = typed.trim();
		let matcher;

		this.matches = [];
		output.replaceChildren();
		byId("search").removeAttribute("aria-invalid");
		if (!query) return;
		try {
			matcher = this.matcher(query);
		} catch (error) {
			const reason = /** @type {Error} */ (error).message.split(": ").pop()?.toLowerCase();

			byId("search").setAttribute("aria-invalid", "true");
			output.textContent = `“${query}” is in no name, and is not a valid pattern: ${reason}`;
			return;
		}

		const matches = model.data.symbols.map(([name], symbol) => this.isFunction[symbol] && matcher(name));
		const named = model.data.threads.filter(({ name }) => matcher(name));
		const thread = named.find(({ name }) => name.toLowerCase() === query.toLowerCase()) ?? (matches.includes(true) ? undefined : named[0]);
		const time = model.tree.matched(matches);

		if (!thread || matches.includes(true)) this.matches = matches;
		if (time.ns) output.textContent = `Matched ${this.reading.brief(time)}`;
		else if (!thread) output.textContent = matches.includes(true) ? "No match in what is chosen" : "No match";
		if (!thread) return;
		append(output, "span", time.ns ? `. “${thread.name}” is also a thread: ` : `“${thread.name}” is a thread: `);
		appendButton(output, "show it alone", "link", () => this.pickThread(thread.name));
	}
}
