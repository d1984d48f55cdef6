// SPDX-License-Identifier: GPL-2.0-or-later
import { append, byId, clamp } from "./common.js";

/** Running and waiting time over the recording, on which a range of bins is chosen. */
export class Strip {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {() => void} changed
	 */
	constructor(model, changed) {
		this.model = model;
		this.changed = changed;
		this.element = byId("strip");
		this.bins = model.data.bins;
		this.from = 0;
		this.to = this.bins;
		/** The edge at which a drag began. @type {number | undefined} */
		this.anchor = undefined;

		this.element.addEventListener("pointerdown", (event) => {
			this.anchor = this.edgeAt(event);
			this.element.setPointerCapture(event.pointerId);
		});
		this.element.addEventListener("pointermove", (event) => this.drag(event));
		this.element.addEventListener("pointerup", (event) => {
			this.drag(event);
			this.anchor = undefined;
			changed();
		});
		this.element.addEventListener("keydown", (event) => this.press(event));
		this.drawAxis();
	}

	/** @param {PointerEvent} event */
	edgeAt(event) {
		const { left, width } = this.element.getBoundingClientRect();

		return clamp(Math.round(((event.clientX - left) / width) * this.bins), 0, this.bins);
	}

	/** @param {PointerEvent} event */
	drag(event) {
		const edge = this.edgeAt(event);

		if (this.anchor !== undefined) this.choose(Math.min(this.anchor, edge), Math.max(this.anchor, edge));
	}

	/**
	 * An empty range stands for the whole.
	 * @param {number} from
	 * @param {number} to
	 */
	choose(from, to) {
		const range = byId("range");

		[this.from, this.to] = from < to ? [from, to] : [0, this.bins];
		range.hidden = this.to - this.from === this.bins;
		range.style.left = `${(100 * this.from) / this.bins}%`;
		range.style.width = `${(100 * (this.to - this.from)) / this.bins}%`;
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const step = Math.ceil(this.bins / 20) * (event.key === "ArrowLeft" ? -1 : 1);
		const length = this.to - this.from;

		if (event.key === "Escape") {
			this.choose(0, 0);
		} else if (event.altKey || (event.key !== "ArrowLeft" && event.key !== "ArrowRight")) {
			return;
		} else if (event.shiftKey) {
			this.choose(this.from, clamp(this.to + step, this.from + 1, this.bins));
		} else if (length === this.bins) {
			this.choose(0, Math.abs(step));
		} else {
			const from = clamp(this.from + step, 0, this.bins - length);

			this.choose(from, from + length);
		}
		event.preventDefault();
		this.changed();
	}

	/** @param {number} edge */
	secondsAt(edge) {
		return `${Number(((this.model.data.fromNs + edge * this.model.data.binNs) / 1e9).toFixed(6))} s`;
	}

	drawAxis() {
		const step = [1, 2, 5, 10, 20, 50, 100].find((bins) => this.bins / bins <= 10) ?? this.bins;

		for (let edge = 0; edge < this.bins - step / 3; edge += step)
			append(byId("axis"), "span", this.secondsAt(edge)).style.left = `${(100 * edge) / this.bins}%`;
	}

	draw() {
		const ran = this.model.ranInBin;
		const all = ran.map((ns, bin) => ns + this.model.waitedInBin[bin]);
		const highest = Math.max(1, ...all) * 1.08;
		/** @param {Float64Array} values */
		const outline = (values) =>
			`M0 1${Array.from(values, (ns, bin) => `V${(1 - ns / highest).toFixed(3)}H${bin + 1}`).join("")}V1Z`;

		this.element.firstElementChild?.setAttribute("viewBox", `0 0 ${this.bins} 1`);
		byId("waited").setAttribute("d", this.model.waitedInBin.some(Boolean) ? outline(all) : "");
		byId("ran").setAttribute("d", outline(ran));
	}
}
