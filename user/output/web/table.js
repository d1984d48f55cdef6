// SPDX-License-Identifier: GPL-2.0-or-later
import { append, byId, formatShare, formatTime } from "./common.js";

/** @typedef {import("./model.js").Row} TableRow */

const FIRST_ROWS = 50;

export class FunctionTable {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {(name: string) => void} picked
	 */
	constructor(model, picked) {
		this.model = model;
		this.picked = picked;
		/** @type {TableRow[]} */
		this.rows = [];
		/** Empty when nothing is searched for. @type {boolean[]} */
		this.matches = [];
		this.key = "self";
		this.descending = true;
		this.limit = FIRST_ROWS;
		this.headings = [...byId("functions").querySelectorAll("th")].filter((th) => th.dataset.key);

		for (const heading of this.headings)
			heading.addEventListener("click", () => this.sortBy(heading.dataset.key ?? ""));
		byId("more").addEventListener("click", () => {
			this.limit *= 4;
			this.draw();
		});
	}

	/** @param {string} key */
	sortBy(key) {
		this.descending = key === this.key ? !this.descending : key === "self" || key === "total";
		this.key = key;
		this.draw();
	}

	/** @type {(a: TableRow, b: TableRow) => number} */
	compare(a, b) {
		if (this.key === "self") return a.self - b.self || a.total - b.total;
		if (this.key === "total") return a.total - b.total || a.self - b.self;

		const [left, right] = [a, b].map(({ symbol }) =>
			this.key === "name" ? this.model.nameOf(symbol) : this.model.moduleOf(symbol),
		);

		return left === right ? b.self - a.self : left < right ? -1 : 1;
	}

	/** @type {(line: HTMLElement, ns: number, error: number) => void} */
	appendShare(line, ns, error) {
		const share = formatShare(ns, this.model.total[0]);
		const cell = append(line, "td", share);

		cell.style.setProperty("--share", share);
		append(cell, "small", `±${error.toFixed(1)}`);
	}

	draw() {
		const rows = this.rows.filter((row) => !this.matches.length || this.matches[row.symbol]);
		const body = document.createDocumentFragment();

		rows.sort((a, b) => (this.descending ? this.compare(b, a) : this.compare(a, b)));
		for (const row of rows.slice(0, this.limit)) {
			const line = append(body, "tr");
			const name = this.model.nameOf(row.symbol);

			this.appendShare(line, row.self, row.selfError);
			this.appendShare(line, row.total, row.totalError);
			append(line, "td", row.self ? formatTime(row.self) : "");
			append(line, "td", formatTime(row.total));

			const button = append(append(line, "td"), "button", name, this.model.kindOf(row.symbol));

			button.title = name;
			button.addEventListener("click", () => this.picked(name));
			append(line, "td", this.model.moduleOf(row.symbol));
		}
		byId("rows").replaceChildren(body);
		for (const heading of this.headings) {
			const order = this.descending ? "descending" : "ascending";

			heading.setAttribute("aria-sort", heading.dataset.key === this.key ? order : "none");
		}
		byId("more").hidden = rows.length <= this.limit;
		byId("more").textContent = `Show more of the ${rows.length.toLocaleString("en")} functions`;
	}
}
