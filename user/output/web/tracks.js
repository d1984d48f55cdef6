// SPDX-License-Identifier: GPL-2.0-or-later
import { append, appendButton, byId, clamp, drawAxis, formatInstant, roundStep, showTooltip } from "./common.js";
import { describeEvent } from "./sample.js";
import { chooseByDragging, markRange } from "./strip.js";

const FEW_TRACKS = 10; // which have room to be taller
const PIXELS_AN_EVENT = 2; // with fewer, a track shows how each pixel's time divides
const NARROWEST_TEXT_PIXELS = 40;
const REACH_PIXELS = 4;
const SHORTEST_RANGE_NS = 10000;

/** A class of page.css, which gives its colour. @param {string} state */
export const classOfState = (state) => `state-${state.split(" ")[0]}`;

/** Each thread's states over the chosen range, by process. Only the tracks in sight are drawn. */
export class Tracks {
	/**
	 * @param {import("./model.js").Model} model
	 * @param {import("./address.js").Go} go
	 * @param {(thread: number) => void} pickThread
	 * @param {(thread: number) => void} pickProcess
	 */
	constructor(model, go, pickThread, pickProcess) {
		this.model = model;
		this.go = go;
		this.pickThread = pickThread;
		this.pickProcess = pickProcess;
		this.frame = byId("tracks");
		this.canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
		this.range = [model.data.fromNs, model.data.toNs];
		this.event = -1;
		/** @type {boolean[]} */
		this.matches = [];
		/** A process's heading has its first thread. @type {{thread: number, heading?: string}[]} */
		this.rows = [];
		this.rowOfThread = new Int32Array(model.data.threads.length);
		this.arrange();
		this.trackPixels = this.rows.length <= FEW_TRACKS ? 36 : 24;
		this.barPixels = this.trackPixels - 4;
		byId("extent").style.height = `${this.rows.length * this.trackPixels}px`;
		for (const state of model.statesInUse) append(byId("states"), "li", model.data.states[state], classOfState(model.data.states[state]));

		chooseByDragging(this.canvas, model.data, {
			span: () => this.range,
			moved: (from, to) => markRange(byId("drag"), [from, to], this.range),
			dragged: (from, to) => go({ from, to }),
			clicked: (event) => go({ event: this.eventAt(event) }),
		});
		this.canvas.addEventListener("pointermove", (event) => showTooltip(event, event.buttons ? "" : this.describe(this.eventAt(event))));
		this.canvas.addEventListener("pointerleave", () => showTooltip());
		this.canvas.addEventListener("wheel", (event) => this.turn(event), { passive: false });
		this.frame.addEventListener("scroll", () => this.draw());
		this.frame.addEventListener("keydown", (event) => this.press(event));
		byId("nearer").addEventListener("click", () => this.scale(1 / 2));
		byId("further").addEventListener("click", () => this.scale(2));
		new ResizeObserver(() => this.draw()).observe(this.frame);
	}

	/** Threads come with the busiest first, and so do their processes. */
	arrange() {
		const { threads } = this.model.data;
		const hasHosts = threads.some(({ host }) => host !== threads[0].host);
		/** @type {Map<string, number[]>} */
		const processes = new Map();

		threads.forEach(({ host, pid, tasks }, thread) => {
			const key = `${tasks} ${pid} ${host}`;

			if (!processes.get(key)?.push(thread)) processes.set(key, [thread]);
		});
		for (const members of processes.values()) {
			const { name, title, pid, host, tasks } = threads[members.find((thread) => threads[thread].tid === threads[thread].pid) ?? members[0]];

			this.rows.push({ thread: members[0], heading: `${tasks ? "Parked tasks" : title || name}, process ${pid}${hasHosts ? ` on ${host}` : ""}` });
			for (const thread of members) this.rowOfThread[thread] = this.rows.push({ thread }) - 1;
		}
	}

	/** @param {number} event */
	rowOf(event) {
		return this.rowOfThread[this.model.threadOf(event)];
	}

	/** @param {import("./address.js").View} view */
	show({ from, to, event }) {
		if (event >= 0 && event !== this.event) {
			const top = this.rowOf(event) * this.trackPixels;

			this.frame.scrollTop = clamp(this.frame.scrollTop, top + 2 * this.trackPixels - this.frame.clientHeight, top - this.trackPixels);
		}
		this.range = [from, to];
		this.event = event;
		byId("picked").textContent = this.describe(event).replace("\n", ": ");
		this.draw();
	}

	/** @param {number} event */
	describe(event) {
		const { model } = this;

		if (event < 0) return "";
		return `${model.threadName(model.threadOf(event))} at ${formatInstant(model.events.time[event])}\n${describeEvent(model, event)}, in ${model.placeOf(event)}`;
	}

	/** @param {MouseEvent} pointer */
	eventAt(pointer) {
		const { left, top, width } = this.canvas.getBoundingClientRect();
		const row = this.rows[Math.floor((pointer.clientY - top + this.frame.scrollTop) / this.trackPixels)];
		const [from, to] = this.range;
		const nsPerPixel = (to - from) / width;

		return !row || row.heading ? -1 : this.model.eventNear(row.thread, from + (pointer.clientX - left) * nsPerPixel, REACH_PIXELS * nsPerPixel);
	}

	/** The nearest range that lies in the recording. @type {(from: number, length: number) => {from: number, to: number}} */
	fit(from, length) {
		const { fromNs, toNs, stepNs } = this.model.data;
		const step = Math.max(stepNs, roundStep(length / 2000));
		const rounded = Math.min(toNs - fromNs, Math.max(SHORTEST_RANGE_NS, Math.ceil(length / step) * step));
		const start = clamp(Math.round(from / step) * step, fromNs, toNs - rounded);

		return { from: start, to: start + rounded };
	}

	/** A range in which an event is in the middle and easy to see. @type {(event: number) => {from: number, to: number}} */
	rangeAround(event) {
		const { time, length, weight } = this.model.events;
		const span = length[event] ? 1.5 * length[event] : 40 * weight[event];

		return this.fit((time[event] + this.model.endOf(event) - span) / 2, span);
	}

	/** Zooms about an instant: the one given, the open event's, or the middle. @type {(factor: number, about?: number) => void} */
	scale(factor, about) {
		const [from, to] = this.range;
		const open = this.model.events.time[this.event];
		const fixed = about ?? (open >= from && open < to ? open : (from + to) / 2);

		this.go(this.fit(fixed - (fixed - from) * factor, (to - from) * factor), "range");
	}

	/** @param {number} part of the range */
	pan(part) {
		const [from, to] = this.range;

		this.go(this.fit(from + part * (to - from), to - from), "range");
	}

	/** @param {WheelEvent} event */
	turn(event) {
		const { left, width } = this.canvas.getBoundingClientRect();
		const [from, to] = this.range;
		const sideways = event.shiftKey ? event.deltaX || event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;

		if (event.ctrlKey || event.metaKey) this.scale(2 ** clamp(event.deltaY / 100, -1, 1), from + ((event.clientX - left) / width) * (to - from));
		else if (sideways) this.pan(sideways / width);
		else return;
		event.preventDefault();
	}

	/** @param {string} key an arrow */
	neighbour(key) {
		const { model, event, rows } = this;
		const [from, to] = this.range;

		if (event < 0) return rows.length ? model.eventNear(rows[0].thread, from) : -1;
		if (key === "ArrowLeft" || key === "ArrowRight") {
			const next = event + (key === "ArrowLeft" ? -1 : 1);

			return next >= 0 && model.threadOf(next) === model.threadOf(event) ? next : event;
		}

		const step = key === "ArrowUp" ? -1 : 1;
		const at = this.rowOf(event) + step;
		const row = rows[rows[at]?.heading ? at + step : at];

		return row ? model.eventNear(row.thread, clamp(model.events.time[event], from, to)) : event;
	}

	/** @param {KeyboardEvent} press */
	press(press) {
		const [from, to] = this.range;
		const { key } = press;

		if (press.altKey || press.ctrlKey || press.metaKey) return;
		if (key.startsWith("Arrow")) {
			const event = this.neighbour(key);
			const start = this.model.events.time[event];
			const isOutside = start >= to || this.model.endOf(event) <= from;

			this.go({ event, ...(isOutside && this.fit(start - (to - from) / 2, to - from)) }, "event");
		} else if (["+", "=", "w", "-", "s"].includes(key)) {
			this.scale(key === "-" || key === "s" ? 2 : 1 / 2);
		} else if (key === "a" || key === "d") {
			this.pan(key === "a" ? -1 / 4 : 1 / 4);
		} else {
			return;
		}
		press.preventDefault();
	}

	/** @type {(first: number, end: number) => void} */
	drawLabels(first, end) {
		const { model } = this;
		const labels = byId("labels");

		labels.replaceChildren();
		this.rows.slice(first, end).forEach(({ thread, heading }, at) => {
			const className = heading ? "process" : model.chosen[thread] ? "" : "faint";
			const label = appendButton(labels, heading ?? model.threadName(thread), className, () => (heading ? this.pickProcess : this.pickThread)(thread));

			// The creator is what tells groups of goroutines apart.
			if (!heading && model.data.threads[thread].tasks) label.textContent = label.title.replace(/^goroutine created by /, "from ");
			label.tabIndex = -1;
			label.title += "\nClick to choose it alone";
			label.style.height = `${this.trackPixels}px`;
			label.style.top = `${(first + at) * this.trackPixels}px`;
		});
	}

	draw() {
		const { canvas, frame, model } = this;
		const context = canvas.getContext("2d");

		if (!frame.clientHeight || !context) return;
		byId("window").style.height = `${frame.clientHeight}px`;

		const width = canvas.clientWidth;
		const first = Math.floor(frame.scrollTop / this.trackPixels);
		const end = Math.ceil((frame.scrollTop + frame.clientHeight) / this.trackPixels);
		const style = getComputedStyle(frame);
		const colours = model.data.states.map((state) => style.getPropertyValue(`--${classOfState(state)}`) || style.getPropertyValue("--state-wait"));

		canvas.width = width * devicePixelRatio;
		canvas.height = frame.clientHeight * devicePixelRatio;
		context.scale(devicePixelRatio, devicePixelRatio);
		context.font = "11px system-ui, sans-serif";
		this.rows.slice(first, end).forEach(({ thread, heading }, at) => {
			const y = (first + at) * this.trackPixels - frame.scrollTop + (this.trackPixels - this.barPixels) / 2;
			const [low, high] = this.range.map((ns) => model.eventBefore(thread, ns));

			context.fillStyle = style.getPropertyValue("--line");
			if (heading) return context.fillRect(0, y + this.barPixels / 2, width, 1);
			context.globalAlpha = model.chosen[thread] ? 1 : 0.45;
			if (model.data.stepNs || model.data.threads[thread].tasks || (high - low) * PIXELS_AN_EVENT > width) this.drawDivided(context, thread, y, width, colours);
			else this.drawEvents(context, thread, y, width, colours);
			context.fillStyle = style.getPropertyValue("--found");
			if (this.matches.length) this.drawMatches(context, thread, y, width);
		});
		context.globalAlpha = 1;
		if (this.event >= 0) this.drawCursor(context, width, style.getPropertyValue("--ink"));
		this.drawLabels(first, end);
		byId("ruler").style.width = `${width}px`;
		drawAxis(byId("ruler"), this.range[0], this.range[1]);
	}

	/** Its left and right edge in pixels, if it is in the range. @type {(event: number, width: number) => number[] | undefined} */
	edgesOf(event, width) {
		const [from, to] = this.range;
		const { time, length, weight } = this.model.events;
		const start = time[event];
		const gap = time[event + 1] - start;
		// The instants are jittered, so a sample reaches to the next, unless the thread had stopped.
		const end = !length[event] && gap > 0 && gap <= 2 * weight[event] ? start + gap : this.model.endOf(event);

		if (end <= from || start >= to) return undefined;
		return [Math.max(0, ((start - from) * width) / (to - from)), Math.min(width, ((end - from) * width) / (to - from))];
	}

	/** @type {(context: CanvasRenderingContext2D, thread: number, y: number, width: number, colours: string[]) => void} */
	drawEvents(context, thread, y, width, colours) {
		const { model } = this;
		const last = model.eventBefore(thread, this.range[1]);

		for (let event = model.events.first[thread]; event <= last; event++) {
			const edges = this.edgesOf(event, width);

			if (!edges) continue;

			const [left, right] = edges;
			const pixels = right - left;

			context.fillStyle = colours[model.stacks.state[model.events.stack[event]]];
			if (model.isSum(event)) {
				const filled = model.events.weight[event] / (model.endOf(event) - model.events.time[event]);

				context.fillRect(left, y + this.barPixels, Math.max(1, pixels), -clamp(filled * this.barPixels, 1, this.barPixels));
				continue;
			}
			if (pixels >= 4 && left) context.clearRect(left - 1, y, 1, this.barPixels);
			context.fillRect(left, y, Math.max(1, pixels), this.barPixels);
			if (pixels < NARROWEST_TEXT_PIXELS) continue;
			context.save();
			context.beginPath();
			context.rect(left, y, pixels - 4, this.barPixels);
			context.clip();
			context.fillStyle = "#16181c";
			context.fillText(model.placeOf(event), left + 4, y + this.barPixels / 2 + 4);
			context.restore();
		}
	}

	/** @type {(context: CanvasRenderingContext2D, thread: number, y: number, width: number, colours: string[]) => void} */
	drawDivided(context, thread, y, width, colours) {
		const [from, to] = this.range;
		const { stepNs, periodsNs } = this.model.data;
		// Columns shorter than a few periods would show the jitter of the instants.
		const count = clamp(Math.floor((to - from) / Math.max(stepNs, 4 * periodsNs[0])), 1, width);
		const binsOfState = colours.map(() => new Float64Array(count));
		const filled = new Float64Array(count);
		const columnNs = (to - from) / count;
		// A column that is full, but for the jitter, is drawn full.
		const fullNs = new Float64Array(count);

		this.model.spread(thread, from, to, binsOfState);
		for (const bins of binsOfState) for (let bin = 0; bin < count; bin++) fullNs[bin] += bins[bin];
		for (let bin = 0; bin < count; bin++) if (fullNs[bin] < columnNs - periodsNs[0]) fullNs[bin] = columnNs;
		// For tasks, a full one is the most that their group has at a time.
		if (this.model.data.threads[thread].tasks) fullNs.fill(Math.max(...fullNs));
		binsOfState.forEach((bins, state) => {
			context.fillStyle = colours[state];
			context.beginPath();
			for (let bin = 0; bin < count; bin++) {
				const pixels = bins[bin] && Math.max(1, (this.barPixels * bins[bin]) / fullNs[bin]);
				const height = Math.min(this.barPixels - filled[bin], pixels);

				if (height > 0) context.rect((bin * width) / count, y + this.barPixels - (filled[bin] += height), width / count, height);
			}
			context.fill();
		});
	}

	/** Underlines the time in stacks that the search matches. @type {(context: CanvasRenderingContext2D, thread: number, y: number, width: number) => void} */
	drawMatches(context, thread, y, width) {
		const { events, stacks, fullTree } = this.model;
		const last = this.model.eventBefore(thread, this.range[1]);

		for (let event = events.first[thread], done = -1; event <= last; event++) {
			const edges = this.edgesOf(event, width);
			let node = stacks.node[events.stack[event]];

			if (!edges || edges[1] <= done) continue;
			while (node && !this.matches[fullTree.symbol[node]]) node = fullTree.parent[node];
			if (!node) continue;
			done = Math.max(edges[1], edges[0] + 1);
			context.fillRect(edges[0], y + this.barPixels - 4, done - edges[0], 5);
		}
	}

	/** @type {(context: CanvasRenderingContext2D, width: number, colour: string) => void} */
	drawCursor(context, width, colour) {
		const edges = this.edgesOf(this.event, width);

		if (!edges) return;
		context.strokeStyle = colour;
		context.lineWidth = 2;
		context.strokeRect(edges[0], this.rowOf(this.event) * this.trackPixels - this.frame.scrollTop + 1, Math.max(2, edges[1] - edges[0]), this.trackPixels - 2);

		// Where its holders held it up.
		const [from, to] = this.range;

		context.setLineDash([4, 3]);
		context.lineWidth = 1.5;

		const stretches = this.model.causesOf(this.event)?.stretchesOf(this.event) ?? [];

		for (let first = 0, last = 0; first < stretches.length; first = ++last) {
			const { thread } = stretches[first];

			while (stretches[last + 1]?.thread === thread) last++;

			const [left, right] = [stretches[first].from, stretches[last].to].map((ns) => clamp(((ns - from) * width) / (to - from), -2, width + 2));

			if (thread >= 0 && right - left >= 2) context.strokeRect(left, this.rowOfThread[thread] * this.trackPixels - this.frame.scrollTop + 1, right - left, this.trackPixels - 2);
		}
	}
}
