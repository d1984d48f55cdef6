// SPDX-License-Identifier: GPL-2.0-or-later
import { append, appendButton, byId, formatCount } from "./common.js";

const FIRST_ROWS = 50;

export class FunctionTable {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {import("./reading.js").Reading} reading
	 * @param {import("./address.js").Go} go
	 * @param {(symbol: number) => void} opened
	 */
	constructor(model, reading, go, opened) {
		this.model = model;
		this.columns = reading.columns;
		this.opened = opened;
		/** @type {import("./tree.js").Row[]} */
		this.rows = [];
		/** Empty when nothing is searched for. @type {boolean[]} */
		this.matches = [];
		this.sort = "self";
		this.limit = FIRST_ROWS;
		this.open = -1;
		this.headings = [...this.columns, { key: "name", title: "Function" }, { key: "module", title: "Module" }].map(({ key, title }) => {
			const heading = append(byId("headings"), "th");

			heading.dataset.key = key;
			append(heading, "button", title).type = "button";
			heading.addEventListener("click", () => go({ sort: this.sort === key ? `-${key}` : key }));
			return heading;
		});
		byId("more").addEventListener("click", () => {
			const shown = this.limit;

			this.limit *= 4;
			this.draw();
			byId("rows").children[shown]?.querySelector("button")?.focus();
		});
	}

	takeSums() {
		this.rows = this.model.tree.rows(this.model.data.symbols.length).filter(({ symbol }) => this.model.kindOf(symbol) !== "thread");
	}

	/** Figures fall and names rise, unless the order is turned round. */
	sorted() {
		const key = this.sort.replace(/^-/, "");
		const column = this.columns.find((one) => one.key === key);
		const rows = this.rows
			.filter((row) => !this.matches.length || this.matches[row.symbol])
			.map((row) => ({ row, value: column ? -column.value(row) : key === "name" ? this.model.nameOf(row.symbol) : this.model.moduleOf(row.symbol) }))
			.sort((a, b) => (a.value === b.value ? b.row.total.ns - a.row.total.ns || b.row.self.ns - a.row.self.ns : a.value < b.value ? -1 : 1))
			.map(({ row }) => row);

		for (const heading of this.headings) {
			const order = Boolean(column) === (key === this.sort) ? "descending" : "ascending";

			heading.setAttribute("aria-sort", heading.dataset.key === key ? order : "none");
		}
		return key === this.sort ? rows : rows.reverse();
	}

	draw() {
		const rows = this.sorted();
		const body = document.createDocumentFragment();

		for (const row of rows.slice(0, this.limit)) {
			const line = append(body, "tr");

			line.dataset.symbol = String(row.symbol);
			for (const column of this.columns) column.fill(append(line, "td"), row);
			appendButton(append(line, "td"), this.model.nameOf(row.symbol), `name ${this.model.kindOf(row.symbol)}`, () => this.opened(row.symbol));
			append(line, "td", this.model.moduleOf(row.symbol));
		}
		byId("rows").replaceChildren(body);
		byId("more").hidden = rows.length <= this.limit;
		byId("more").textContent = `Show more of the ${formatCount(rows.length)} functions`;
		this.mark(this.open);
	}

	/** @param {number} symbol */
	mark(symbol) {
		this.open = symbol;
		for (const line of byId("rows").querySelectorAll("tr")) line.classList.toggle("current", line.dataset.symbol === String(symbol));
	}
}
