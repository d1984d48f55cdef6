// SPDX-License-Identifier: GPL-2.0-or-later

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
	const found = document.getElementById(id);

	if (!found) throw new Error(`the page has no #${id}`);
	return found;
}

/**
 * Names come from the profiled program, so they only ever enter the page as text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element | DocumentFragment} parent
 * @param {Tag} tag
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function append(parent, tag, text = "", className = "") {
	const child = document.createElement(tag);

	child.textContent = text;
	if (className) child.className = className;
	parent.append(child);
	return child;
}

/** @param {number} ns */
export function formatTime(ns) {
	if (ns >= 1e9 || !ns) return `${(ns / 1e9).toFixed(2)} s`;
	return ns >= 1e6 ? `${(ns / 1e6).toFixed(1)} ms` : `${(ns / 1e3).toFixed(0)} µs`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
	const percent = whole ? (100 * part) / whole : 0;

	// C's printf takes a tie to the even digit, and the text report must read the same.
	return `${(percent % 1 === 0.25 ? percent - 0.05 : percent).toFixed(1)}%`;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
	return Math.max(low, Math.min(high, value));
}

/** @param {number} count */
export function formatCount(count) {
	return count.toLocaleString("en");
}

/**
 * An instant, from the start of the recording.
 * @param {number} ns
 * @param {number} [withinNs] the length of what it is part of, beside which finer digits say nothing
 */
export function formatInstant(ns, withinNs = 0) {
	return `${Number((ns / 1e9).toFixed(clamp(Math.ceil(12 - Math.log10(withinNs)), 0, 6)))} s`;
}

/**
 * The least of 1, 2 or 5 times a power of ten, from a microsecond up, that is at least so long.
 * @param {number} ns
 */
export function roundStep(ns) {
	for (let power = 1000; ; power *= 10) for (const digit of [1, 2, 5]) if (digit * power >= ns) return digit * power;
}

/** @type {(parent: Element, text: string, className: string, pressed: () => void) => HTMLButtonElement} */
export function appendButton(parent, text, className, pressed) {
	const button = append(parent, "button", text, className);

	button.type = "button";
	button.title = text;
	button.addEventListener("click", pressed);
	return button;
}

/**
 * A heading may begin with its column's class: "number:Time". Returns the table's body.
 * @type {(parent: Element, headings: string[]) => HTMLElement}
 */
export function appendTable(parent, headings) {
	const table = append(parent, "table");
	const line = append(append(table, "thead"), "tr");

	for (const heading of headings) append(line, "th", ...heading.split(":").reverse());
	return append(table, "tbody");
}

/**
 * Shows text beside the pointer, or without any, takes it away.
 * @type {(event?: MouseEvent, text?: string) => void}
 */
export function showTooltip(event, text) {
	const tooltip = byId("tooltip");

	tooltip.hidden = !event || !text;
	if (!event || !text) return;
	tooltip.textContent = text;
	tooltip.style.left = "0";
	tooltip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tooltip.offsetWidth - 24)}px`;
	tooltip.style.top = `${clamp(event.clientY + 18, 0, innerHeight - tooltip.offsetHeight - 4)}px`;
}

/**
 * Labels round instants along an element.
 * @type {(axis: HTMLElement, from: number, to: number) => void}
 */
export function drawAxis(axis, from, to) {
	const step = roundStep((to - from) / Math.max(2, axis.clientWidth / 90));

	axis.replaceChildren();
	for (let at = Math.ceil(from / step) * step; at < to - step / 2; at += step)
		append(axis, "span", formatInstant(at)).style.left = `${(100 * (at - from)) / (to - from)}%`;
}
