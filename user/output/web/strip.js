// SPDX-License-Identifier: GPL-2.0-or-later
import { byId, clamp, drawAxis, roundStep } from "./common.js";

const BINS = 500;
const DRAG_PIXELS = 4;

/**
 * Lets the pointer choose a range along an element, at round instants.
 * @param {HTMLElement} element
 * @param {import("./data.js").Data} data
 * @param {object} owner
 * @param {() => number[]} owner.span the instants at the element's edges
 * @param {(from: number, to: number) => void} owner.moved
 * @param {(from: number, to: number) => void} owner.dragged
 * @param {(event: PointerEvent) => void} owner.clicked
 */
export function chooseByDragging(element, data, { span, moved, dragged, clicked }) {
	/** @type {PointerEvent | undefined} */
	let start;
	/** @param {PointerEvent} event */
	const instantAt = (event) => {
		const { left, width } = element.getBoundingClientRect();
		const [from, to] = span();
		const step = Math.max(data.stepNs, roundStep((to - from) / BINS));

		return clamp(Math.round((from + ((event.clientX - left) / width) * (to - from)) / step) * step, from, to);
	};
	/** @type {(a: PointerEvent, b: PointerEvent) => [number, number]} */
	const between = (a, b) => [Math.min(instantAt(a), instantAt(b)), Math.max(instantAt(a), instantAt(b))];

	element.addEventListener("pointerdown", (event) => {
		if (event.button) return;
		start = event;
		element.setPointerCapture(event.pointerId);
	});
	element.addEventListener("pointermove", (event) => start && moved(...between(start, event)));
	element.addEventListener("pointercancel", () => {
		start = undefined;
		moved(0, 0);
	});
	element.addEventListener("pointerup", (event) => {
		if (!start) return;

		const [from, to] = between(start, event);
		const isDrag = from < to && Math.abs(event.clientX - start.clientX) >= DRAG_PIXELS;

		start = undefined;
		moved(0, 0);
		if (isDrag) dragged(from, to);
		else clicked(event);
	});
}

/** @type {(marker: HTMLElement, range: number[], span: number[]) => void} */
export function markRange(marker, [from, to], [start, end]) {
	marker.hidden = from >= to || (from <= start && to >= end);
	marker.style.left = `${(100 * (from - start)) / (end - start)}%`;
	marker.style.width = `${(100 * (to - from)) / (end - start)}%`;
}

/** Running and waiting time over the whole recording, on which a range is chosen. */
export class Strip {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {import("./address.js").Go} go
	 */
	constructor(model, go) {
		const { fromNs, toNs } = model.data;

		this.model = model;
		this.go = go;
		this.element = byId("strip");
		this.span = [fromNs, toNs];
		this.range = this.span;
		chooseByDragging(this.element, model.data, {
			span: () => this.span,
			moved: (from, to) => markRange(byId("range"), from < to ? [from, to] : this.range, this.span),
			dragged: (from, to) => go({ from, to }),
			clicked: () => go({ from: fromNs, to: toNs }),
		});
		this.element.addEventListener("keydown", (event) => this.press(event));
		new ResizeObserver(() => drawAxis(byId("axis"), fromNs, toNs)).observe(this.element);
	}

	/** @type {(from: number, to: number) => void} */
	show(from, to) {
		this.range = [from, to];
		markRange(byId("range"), this.range, this.span);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const [start, end] = this.span;
		const [from, to] = this.range;
		const grain = Math.max(this.model.data.stepNs, roundStep((end - start) / BINS));
		const step = Math.ceil((end - start) / 20 / grain) * grain * (event.key === "ArrowLeft" ? -1 : 1);
		const moved = clamp(from + step, start, end - (to - from));

		if (event.key === "Escape" && to - from < end - start) this.go({ from: start, to: end });
		else if (event.altKey || (event.key !== "ArrowLeft" && event.key !== "ArrowRight")) return;
		else if (event.shiftKey) this.go({ to: Math.min(end, Math.max(to + step, from + grain)) }, "range");
		else if (to - from === end - start) this.go({ to: Math.min(end, start + Math.abs(step)) }, "range");
		else this.go({ from: moved, to: moved + to - from }, "range");
		event.preventDefault();
	}

	draw() {
		const { model } = this;
		const [start, end] = this.span;
		const ran = new Float64Array(BINS);
		const waited = new Float64Array(BINS);
		const binsOfState = model.data.states.map((_, state) => (state ? waited : ran));

		model.chosen.forEach((chosen, thread) => chosen && model.spread(thread, start, end, binsOfState));

		const all = ran.map((ns, bin) => ns + waited[bin]);
		const highest = Math.max(1, ...all) * 1.08;
		/** @param {Float64Array} values */
		const outline = (values) => `M0 1${Array.from(values, (ns, bin) => `V${(1 - ns / highest).toFixed(3)}H${bin + 1}`).join("")}V1Z`;

		this.element.firstElementChild?.setAttribute("viewBox", `0 0 ${BINS} 1`);
		byId("waited").setAttribute("d", waited.some(Boolean) ? outline(all) : "");
		byId("ran").setAttribute("d", outline(ran));
	}
}
