// SPDX-License-Identifier: GPL-2.0-or-later
import { append, byId, formatShare, formatTime } from "./common.js";
import { Flame } from "./flame.js";
import { Model } from "./model.js";
import { Strip } from "./strip.js";
import { FunctionTable } from "./table.js";

/** @type {import("./model.js").Data} */
const data = JSON.parse(byId("data").textContent ?? "");
const model = new Model(data);
const flame = new Flame(model);
const strip = new Strip(model, selectSamples);
const table = new FunctionTable(model, pickFunction);
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const picker = /** @type {HTMLSelectElement} */ (byId("threads"));
/** For each of the picker's options, which threads it takes. @type {((thread: typeof data.threads[0]) => boolean)[]} */
const threadChoices = [];
let inverted = data.inverted;

function fillWords() {
	document.title = data.title;
	byId("title").textContent = data.title;
	byId("occasion").textContent = data.occasion;
	byId("account").textContent = data.account;
	for (const caution of data.cautions) append(byId("cautions"), "li", caution);
	for (const file of data.unnamed) append(byId("unnamed"), "li", file);
	byId("lacking").hidden = !data.unnamed.length;
}

function fillLegend() {
	const present = new Set(model.kindsInUse());
	const code = ["user", "kernel", "jit", "interpreted"].filter((kind) => present.has(kind));
	/** @type {Record<string, string>} */
	const words = { jit: "JIT", gc: "garbage collection" };
	/** @param {string} kind */
	const add = (kind, waiting = false) =>
		append(byId("legend"), "li", (words[kind] ?? kind) + (waiting ? ", waiting" : ""), kind + (waiting ? " waiting" : ""));

	code.forEach((kind) => add(kind));
	if (present.has("wait") || present.has("runnable")) code.forEach((kind) => add(kind, true));
	["wait", "runnable", "gc"].filter((kind) => present.has(kind)).forEach((kind) => add(kind));
}

function fillPicker() {
	const working = data.threads.filter((thread) => !thread.idle).length;
	/** @type {Map<string, number>} */
	const countOfName = new Map();
	/** @type {(label: string, takes: typeof threadChoices[0]) => void} */
	const offer = (label, takes) => {
		append(picker, "option", label);
		threadChoices.push(takes);
	};

	if (working < data.threads.length)
		offer(`Threads that did work (${working} of ${data.threads.length})`, (thread) => !thread.idle);
	offer(`All threads (${data.threads.length})`, () => true);
	for (const { name } of data.threads) countOfName.set(name, (countOfName.get(name) ?? 0) + 1);
	for (const [name, count] of countOfName)
		if (count > 1) offer(`${name} (all ${count})`, (thread) => thread.name === name);
	for (const one of data.threads)
		offer(`${one.name} (TID ${one.tid}${one.idle ? ", idle" : ""})`, (thread) => thread === one);
}

/**
 * Text that some name holds is taken as it is, so that "[io wait]" and "operator+" need no escapes.
 * @param {string} query
 */
function findMatches(query) {
	const lower = query.toLowerCase();
	const literal = data.symbols.map(([name]) => name.toLowerCase().includes(lower));

	if (literal.includes(true)) return literal;
	try {
		const pattern = new RegExp(query, "i");

		return data.symbols.map(([name]) => pattern.test(name));
	} catch {
		return literal;
	}
}

function search() {
	const matches = searchBox.value ? findMatches(searchBox.value) : [];
	const ns = matches.length ? model.matchedNs(matches) : 0;

	byId("matched").textContent =
		searchBox.value && (ns ? `Matched ${formatShare(ns, model.total[0])}, ${formatTime(ns)}` : "No match");
	flame.mark(matches);
	table.matches = matches;
	table.draw();
}

/** @param {string} name */
function pickFunction(name) {
	searchBox.value = `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
	search();
	flame.frame.focus({ preventScroll: true });
	scrollTo(0, 0);
}

function selectSamples() {
	model.select(data.threads.map(threadChoices[picker.selectedIndex]), strip.from, strip.to);

	const waiting = model.waiting[0] ? `, ${formatShare(model.waiting[0], model.total[0])} of it waiting` : "";

	byId("selection").textContent =
		`From ${strip.secondsAt(strip.from)} to ${strip.secondsAt(strip.to)}: ` +
		`${formatTime(model.total[0])} in these threads${waiting}`;
	strip.draw();
	flame.update(inverted);
	table.rows = model.rows();
	search();
}

function invert() {
	inverted = !inverted;
	byId("invert").setAttribute("aria-pressed", String(inverted));
	flame.zoom = [];
	flame.update(inverted);
}

function reset() {
	searchBox.value = "";
	flame.zoom = [];
	strip.choose(0, 0);
	selectSamples();
}

/** @param {boolean} dark */
function setTheme(dark = document.documentElement.dataset.theme !== "dark") {
	document.documentElement.dataset.theme = dark ? "dark" : "light";
}

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
	if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
	if (event.target === searchBox || event.target === picker) {
		if (event.key === "Enter" && event.target === searchBox) flame.frame.focus();
		return;
	}
	if (event.key === "/") searchBox.select();
	else if (event.key.toLowerCase() === "i") invert();
	else if (event.key.toLowerCase() === "t") setTheme();
	else if (event.key === "Escape" && flame.zoom.length) flame.zoomTo(flame.drawn.values().next().value);
	else if (event.key === "Escape") reset();
	else return;
	event.preventDefault();
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");

setTheme(darkSystem.matches);
darkSystem.addEventListener("change", () => setTheme(darkSystem.matches));
byId("theme").addEventListener("click", () => setTheme());
byId("invert").addEventListener("click", invert);
byId("invert").setAttribute("aria-pressed", String(inverted));
byId("reset").addEventListener("click", reset);
searchBox.addEventListener("input", search);
picker.addEventListener("change", selectSamples);
document.addEventListener("keydown", pressAnywhere);
fillWords();
fillLegend();
fillPicker();
selectSamples();
