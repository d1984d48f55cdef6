// SPDX-License-Identifier: GPL-2.0-or-later
import { append, byId, formatCount, formatShare, showTooltip } from "./common.js";

/**
 * Boxes too narrow to see are gathered in one that stands for those of some ranks among their siblings.
 * @typedef {import("./tree.js").Box & {ranks?: [from: number, to: number]}} FlameBox
 * @typedef {object} Placed
 * @property {FlameBox} box
 * @property {Placed | undefined} parent
 * @property {number} depth
 * @property {number} left as a part of the whole width
 * @property {number} width
 */

const ROW_PIXELS = 18;
const NARROWEST_PIXELS = 3;
const NARROWEST_LABEL_PIXELS = 26;
const SPARE_ROWS = 8; // drawn beyond those in sight
const GATHERED = -2;
const FEWEST_GATHERED = 200;
const MOST_GATHERINGS = 40;
const VISIBLE_SHARE = 0.05; // enough for a label

/** @type {(parent: FlameBox, from: number, to: number) => FlameBox} */
function gather(parent, from, to) {
	const boxes = parent.children().slice(from, to);
	/** @type {FlameBox} */
	const sum = { symbol: GATHERED, ns: 0, part: 0, variance: 0, ranks: [from, from + boxes.length], children: () => boxes };

	for (const box of boxes) {
		sum.ns += box.ns;
		sum.part += box.part;
		sum.variance += box.variance;
	}
	return sum;
}

/** How a zoom names a box among its siblings. @param {FlameBox} box */
const stepOf = (box) => box.ranks?.join("-") ?? String(box.symbol);

/** @type {(parent: FlameBox, step: string) => FlameBox | undefined} */
function childAt(parent, step) {
	const [from, to] = step.split("-").map(Number);
	const box = to ? gather(parent, from, to) : parent.children().find((child) => stepOf(child) === step);

	return box?.ns ? box : undefined;
}

export class Flame {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {import("./reading.js").Reading} reading
	 * @param {(zoom: string[][], symbol: number) => void} zoomed
	 * @param {(symbol: number) => void} opened
	 */
	constructor(model, reading, zoomed, opened) {
		this.model = model;
		this.reading = reading;
		this.zoomed = zoomed;
		this.frame = byId("flame");
		this.inverted = false;
		/** @type {FlameBox} */
		this.root = { symbol: -1, ns: 0, part: 0, variance: 0, children: () => [] };
		/** @type {string[][]} */
		this.zoom = [];
		/** @type {boolean[]} */
		this.matches = [];
		this.open = -1;
		/** By depth, from the left. @type {Placed[][]} */
		this.rows = [];
		/** Those in sight. @type {Map<unknown, Placed>} */
		this.drawn = new Map();
		this.drawnRows = [0, 0];
		this.pixels = 0;
		/** @type {Placed | undefined} */
		this.cursor = undefined;

		const openCursor = () => this.cursor && this.cursor.box.symbol >= 0 && opened(this.cursor.box.symbol);

		this.frame.addEventListener("click", (event) => this.zoomTo(this.drawn.get(event.target)));
		this.frame.addEventListener("mousemove", (event) => {
			const placed = this.drawn.get(event.target);

			showTooltip(event, placed && this.describe(placed).join("\n"));
		});
		this.frame.addEventListener("mouseleave", () => showTooltip());
		this.frame.addEventListener("scroll", () => this.drawIfExposed());
		this.frame.addEventListener("keydown", (event) => (event.key === "f" && !event.ctrlKey && !event.metaKey ? openCursor() : this.press(event)));
		byId("open").addEventListener("click", openCursor);
		new ResizeObserver(() => {
			if (this.frame.clientWidth && this.frame.clientWidth !== this.pixels) this.layOut();
			this.drawIfExposed();
		}).observe(this.frame);
	}

	/** @param {boolean} inverted */
	takeSums(inverted) {
		this.inverted = inverted;
		this.root = this.model.tree.root(inverted);
	}

	/** As much of a zoom as there are boxes for. @param {string[][]} zoom */
	possible(zoom) {
		/** @type {FlameBox | undefined} */
		let box = this.root;

		return zoom.map((steps) => steps.filter((step) => (box &&= childAt(box, step)))).filter((steps) => steps.length);
	}

	/** Shows a possible zoom from its opening rows. @param {string[][]} zoom */
	show(zoom) {
		this.zoom = zoom;
		this.cursor = undefined;
		this.layOut(Math.max(0, zoom.flat().length - 3));
	}

	redraw() {
		if (this.frame.clientWidth === this.pixels) this.draw();
		else this.layOut();
	}

	/** @param {number} [firstRow] to scroll to */
	layOut(firstRow) {
		const steps = this.cursor && this.stepsTo(this.cursor);
		const pixels = this.frame.clientWidth;
		/** @type {Placed} */
		let top = { box: this.root, parent: undefined, depth: 0, left: 0, width: 1 };

		this.pixels = pixels;
		this.rows = [[top]];
		for (const step of this.zoom.flat()) {
			top = { ...top, box: /** @type {FlameBox} */ (childAt(top.box, step)), parent: top, depth: top.depth + 1 };
			this.rows.push([top]);
		}
		for (let row = [top]; row.length; ) {
			row = row.flatMap((parent) => (parent.box.ranks && parent !== top ? [] : this.place(parent, top.box.ns, pixels)));
			if (row.length) this.rows.push(row);
		}
		byId("boxes").style.height = `${this.rows.length * ROW_PIXELS}px`;
		if (firstRow !== undefined) this.frame.scrollTop = firstRow * ROW_PIXELS;
		this.cursor = (steps && this.rows[steps.length]?.find((placed) => String(this.stepsTo(placed)) === String(steps))) || top;
		this.draw();
	}

	/** @type {(parent: Placed, wholeNs: number, pixels: number) => Placed[]} */
	place(parent, wholeNs, pixels) {
		const children = parent.box.children();
		const firstNarrow = children.findIndex((box) => (box.ns / wholeNs) * pixels < NARROWEST_PIXELS);
		/** @type {FlameBox[]} */
		const boxes = firstNarrow < 0 ? children : children.slice(0, firstNarrow);
		const gatherings = Math.min(MOST_GATHERINGS, Math.ceil((parent.width * pixels) / NARROWEST_LABEL_PIXELS));
		const size = Math.max(FEWEST_GATHERED, Math.ceil((children.length - firstNarrow) / gatherings));
		let { left } = parent;

		for (let from = firstNarrow; from >= 0 && from < children.length; from += size) boxes.push(gather(parent.box, from, from + size));
		return boxes
			.map((box) => {
				const placed = { box, parent, depth: parent.depth + 1, left, width: box.ns / wholeNs };

				left += placed.width;
				return placed;
			})
			.filter(({ width }) => width * pixels >= 0.5);
	}

	rowsInSight() {
		return [Math.floor(this.frame.scrollTop / ROW_PIXELS), Math.ceil((this.frame.scrollTop + this.frame.clientHeight) / ROW_PIXELS)];
	}

	drawIfExposed() {
		const [first, end] = this.rowsInSight();

		if (first < this.drawnRows[0] || end > this.drawnRows[1]) this.draw();
	}

	draw() {
		const [first, end] = this.rowsInSight();
		const boxes = document.createDocumentFragment();
		const zoomDepth = this.zoom.flat().length;

		this.drawnRows = [Math.max(0, first - SPARE_ROWS), end + SPARE_ROWS];
		this.drawn.clear();
		for (const placed of this.rows.slice(...this.drawnRows).flat()) {
			const { box, left, width, depth } = placed;
			const [className, style] = box.ranks ? ["gathered", ""] : this.reading.paint(box);
			const element = append(boxes, "div", width * this.pixels >= NARROWEST_LABEL_PIXELS ? this.nameOf(box) : "", className);

			element.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${depth * ROW_PIXELS}px;${style}`;
			if (depth < zoomDepth) element.classList.add("above");
			if (this.isMarked(box) || (box.ranks && box.children().some((child) => this.isMarked(child)))) element.classList.add("match");
			this.drawn.set(element, placed);
		}
		byId("boxes").replaceChildren(boxes);
		this.showCursor();
	}

	/** @param {FlameBox} box */
	isMarked({ symbol }) {
		return symbol >= 0 && (symbol === this.open || this.matches[symbol]);
	}

	/** @param {FlameBox} box */
	nameOf({ symbol, ranks }) {
		if (!ranks) return this.model.nameOf(symbol);
		return ranks[1] - ranks[0] === 1 ? "1 narrower function" : `${formatCount(ranks[1] - ranks[0])} narrower functions`;
	}

	/** @param {Placed} placed */
	stepsTo(placed) {
		const steps = [];

		for (let at = placed; at.parent; at = at.parent) steps.push(stepOf(at.box));
		return steps.reverse();
	}

	/**
	 * Keeps the earlier zooms that lie on the way, so that Esc goes back through them.
	 * @param {string[]} steps
	 */
	zoomThrough(steps) {
		const zoom = [];
		let used = 0;

		for (const earlier of this.zoom) {
			if (earlier.some((step, at) => step !== steps[used + at])) break;
			zoom.push(earlier);
			used += earlier.length;
		}
		return used < steps.length ? [...zoom, steps.slice(used)] : zoom;
	}

	/** @param {Placed | undefined} target */
	zoomTo(target) {
		showTooltip();
		if (target) this.zoomed(this.zoomThrough(this.stepsTo(target)), target.box.symbol);
	}

	/** The function's widest box, of those that are laid out. @param {number} symbol */
	widest(symbol) {
		const own = this.rows.flat().filter(({ box }) => box.symbol === symbol);

		return own.reduce((best, placed) => (placed.width > best.width ? placed : best), own[0]);
	}

	/** The present zoom if the function can be seen in it, and else the least in which it can. @param {number} symbol */
	zoomToSee(symbol) {
		const way = this.model.tree.wayTo(symbol, this.inverted).map(String);
		const boxes = [this.root];

		if (!way.length || this.widest(symbol)?.width >= VISIBLE_SHARE) return this.zoom;
		for (const step of way) boxes.push(/** @type {FlameBox} */ (childAt(boxes[boxes.length - 1], step)));
		return this.zoomThrough(way.slice(0, boxes.findIndex((box) => boxes[way.length].ns >= VISIBLE_SHARE * box.ns)));
	}

	/** @param {number} symbol */
	scrollToFunction(symbol) {
		const placed = this.widest(symbol);

		if (placed) this.moveCursor(placed, 3);
	}

	/** @param {Placed} placed */
	describe({ box, parent }) {
		const module = this.model.moduleOf(box.symbol);
		const above = parent?.parent && !this.model.data.diff ? `, ${formatShare(box.ns, parent.box.ns)} of the box above` : "";

		return [this.nameOf(box) + (this.nameOf(box).includes(module) ? "" : ` in ${module}`), this.reading.describe(box, box.symbol) + above];
	}

	showCursor() {
		const { cursor } = this;

		if (!cursor) return;
		for (const [element, placed] of this.drawn) /** @type {Element} */ (element).classList.toggle("cursor", placed === cursor);
		byId("details").textContent = this.describe(cursor).join(": ");
		byId("open").hidden = cursor.box.symbol < 0 || this.model.kindOf(cursor.box.symbol) === "thread";
	}

	/** @type {(placed: Placed, margin?: number) => void} */
	moveCursor(placed, margin = 0) {
		const { frame } = this;
		const lowest = (placed.depth + 1 + margin) * ROW_PIXELS - frame.clientHeight;

		this.cursor = placed;
		frame.scrollTop = Math.min(Math.max(frame.scrollTop, lowest), Math.max(0, placed.depth - margin) * ROW_PIXELS);
		this.drawIfExposed();
		this.showCursor();
	}

	/** @type {(from: Placed, key: string) => Placed | undefined} */
	neighbour(from, key) {
		const row = this.rows[from.depth];

		if (key === "ArrowUp") return from.parent;
		if (key === "ArrowDown") return this.rows[from.depth + 1]?.find(({ parent }) => parent === from);
		return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		if (event.key === "Enter" || event.key === " ") this.zoomTo(this.cursor);
		else if (event.key.startsWith("Arrow") && this.cursor && !event.altKey) this.moveCursor(this.neighbour(this.cursor, event.key) ?? this.cursor);
		else return;
		event.preventDefault();
	}
}
