// SPDX-License-Identifier: GPL-2.0-or-later
import { append, byId, clamp, formatShare, formatTime } from "./common.js";

/**
 * @typedef {import("./model.js").Box} FlameBox
 * @typedef {object} Drawn
 * @property {FlameBox} box
 * @property {Drawn | undefined} parent
 * @property {Drawn[]} children
 * @property {number} depth
 * @property {number} left as a part of the whole width
 * @property {number} width
 * @property {HTMLElement} element
 */

const ROW_PIXELS = 18;
const NARROWEST_PIXELS = 1.5;
const NARROWEST_LABEL_PIXELS = 26;

export class Flame {
	/** @param {import("./model.js").Model} model */
	constructor(model) {
		this.model = model;
		this.frame = byId("flame");
		this.root = model.box(0);
		/** The symbols from the root down to the box that fills the width. @type {number[]} */
		this.zoom = [];
		/** @type {boolean[]} */
		this.matches = [];
		/** @type {Map<unknown, Drawn>} */
		this.drawn = new Map();
		/** @type {Drawn | undefined} */
		this.cursor = undefined;

		this.frame.addEventListener("click", (event) => this.zoomTo(this.drawn.get(event.target)));
		this.frame.addEventListener("mousemove", (event) => this.hover(event));
		this.frame.addEventListener("mouseleave", () => (byId("tooltip").hidden = true));
		this.frame.addEventListener("keydown", (event) => this.press(event));
		window.addEventListener("resize", () => this.draw());
	}

	/** @param {boolean} inverted */
	update(inverted) {
		this.root = inverted ? this.model.invertedRoot() : this.model.box(0);
		this.draw();
	}

	/** @param {boolean[]} matches */
	mark(matches) {
		this.matches = matches;
		for (const { box, element } of this.drawn.values())
			element.classList.toggle("match", Boolean(matches[box.symbol]));
	}

	draw() {
		const pixels = this.frame.clientWidth;
		const boxes = document.createDocumentFragment();
		let deepest = 0;

		this.drawn.clear();

		let top = this.place(boxes, this.root, undefined, 0, 1, pixels);

		for (const symbol of this.zoom) {
			const box = top.box.children().find((child) => child.symbol === symbol);

			if (!box) break;
			top.element.classList.add("above");
			top = this.place(boxes, box, top, 0, 1, pixels);
		}
		for (const pending = [top]; pending.length; ) {
			const parent = /** @type {Drawn} */ (pending.pop());
			let left = parent.left;

			deepest = Math.max(deepest, parent.depth);
			for (const box of parent.box.children()) {
				const width = box.ns / top.box.ns;

				if (width * pixels >= NARROWEST_PIXELS)
					pending.push(this.place(boxes, box, parent, left, width, pixels));
				left += width;
			}
		}
		byId("boxes").style.height = `${(deepest + 1) * ROW_PIXELS}px`;
		byId("boxes").replaceChildren(boxes);
		this.moveCursor(top);
	}

	/** @type {(into: DocumentFragment, box: FlameBox, parent: Drawn | undefined, left: number, width: number, pixels: number) => Drawn} */
	place(into, box, parent, left, width, pixels) {
		const label = width * pixels >= NARROWEST_LABEL_PIXELS ? this.model.nameOf(box.symbol) : "";
		const match = this.matches[box.symbol] ? " match" : "";
		const element = append(into, "div", label, this.model.kindOf(box.symbol) + match);
		const depth = parent ? parent.depth + 1 : 0;
		const drawn = { box, parent, children: [], depth, left, width, element };
		// A shade of its own sets each function apart from its neighbours.
		const shade = ((box.symbol + 1) * 13) % 32;

		element.style.cssText =
			`left:${100 * left}%;width:${100 * width}%;top:${depth * ROW_PIXELS}px;` +
			`--shade:${shade}%;--split:${100 - (100 * box.waitingNs) / (box.ns || 1)}%`;
		element.classList.toggle("waits", box.waitingNs > 0);
		parent?.children.push(drawn);
		this.drawn.set(element, drawn);
		return drawn;
	}

	/** @param {Drawn | undefined} target */
	zoomTo(target) {
		if (!target) return;
		this.zoom = [];
		for (let at = target; at.parent; at = at.parent) this.zoom.push(at.box.symbol);
		this.zoom.reverse();
		byId("tooltip").hidden = true;
		this.draw();
		this.frame.scrollTop = Math.max(0, target.depth - 3) * ROW_PIXELS;
	}

	/** @param {Drawn} drawn */
	describe({ box, parent }) {
		const module = this.model.moduleOf(box.symbol);
		const parts = [`${formatShare(box.ns, this.root.ns)} of all`, formatTime(box.ns)];

		if (box.waitingNs) parts.push(`${formatTime(box.waitingNs)} of it waiting`);
		if (parent?.parent) parts.push(`${formatShare(box.ns, parent.box.ns)} of the box above`);
		return [this.model.nameOf(box.symbol) + (module && ` in ${module}`), parts.join(", ")];
	}

	/** @param {MouseEvent} event */
	hover(event) {
		const drawn = this.drawn.get(event.target);
		const tooltip = byId("tooltip");

		tooltip.hidden = !drawn;
		if (!drawn) return;
		tooltip.textContent = this.describe(drawn).join("\n");
		tooltip.style.left = "0";
		tooltip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tooltip.offsetWidth - 24)}px`;
		tooltip.style.top = `${clamp(event.clientY + 18, 0, innerHeight - tooltip.offsetHeight - 4)}px`;
	}

	/** @param {Drawn} drawn */
	moveCursor(drawn) {
		this.cursor?.element.classList.remove("cursor");
		this.cursor = drawn;
		drawn.element.classList.add("cursor");
		byId("details").textContent = this.describe(drawn).join(": ");
	}

	/** @type {(from: Drawn, key: string) => Drawn | undefined} */
	neighbour(from, key) {
		if (key === "ArrowUp") return from.parent;
		if (key === "ArrowDown") return [...from.children].sort((a, b) => b.width - a.width)[0];

		const row = [...this.drawn.values()].filter((drawn) => drawn.depth === from.depth);

		row.sort((a, b) => a.left - b.left);
		return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		if (event.key === "Enter" || event.key === " ") {
			this.zoomTo(this.cursor);
		} else if (event.key.startsWith("Arrow") && this.cursor && !event.altKey) {
			this.moveCursor(this.neighbour(this.cursor, event.key) ?? this.cursor);
			this.cursor.element.scrollIntoView({ block: "nearest" });
		} else {
			return;
		}
		event.preventDefault();
	}
}
