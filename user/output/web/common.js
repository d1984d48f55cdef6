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
