// SPDX-License-Identifier: GPL-2.0-or-later
// Wires the parts together. Each gesture changes the view, and all that is shown follows from the view.
import { Address } from "./address.js";
import { append, byId, formatInstant, formatShare, formatTime, showTooltip } from "./common.js";
import { Flame } from "./flame.js";
import { FunctionView } from "./function.js";
import { fillWords, keyOfThread, offerThreads, setUpTheme } from "./heading.js";
import { Model } from "./model.js";
import { Changes, Shares } from "./reading.js";
import { SampleView } from "./sample.js";
import { Search } from "./search.js";
import { Strip } from "./strip.js";
import { FunctionTable } from "./table.js";
import { Tracks } from "./tracks.js";
import { Waits } from "./waits.js";

/** @type {import("./data.js").Data} */
const data = JSON.parse(byId("data").textContent ?? "");
const model = new Model(data);
const reading = data.diff ? new Changes(model, data.diff) : new Shares(model);
const threadChoices = offerThreads(data);
const tabs = ["flame", ...(data.diff ? [] : ["threads"]), ...(model.hasWaits ? ["waits"] : [])];
/** @type {import("./address.js").View} */
const opening = {
	tab: tabs[0],
	thread: [...threadChoices.keys()][0],
	from: data.fromNs,
	to: data.toNs,
	zoom: [],
	search: "",
	inverted: data.inverted,
	mine: data.mine,
	sort: "self",
	symbol: -1,
	event: -1,
};
const address = new Address(model, opening);
const search = new Search(model, reading, pickThreadsNamed);
const flame = new Flame(model, reading, zoomTo, openFunction);
const strip = new Strip(model, go);
const table = new FunctionTable(model, reading, go, openFunction);
const tracks = new Tracks(model, go, (thread) => pickAlone(thread, "tid"), (thread) => pickAlone(thread, "pid"));
const waits = new Waits(model, reading, visit);
const functionView = new FunctionView(model, reading, openFunction);
const sampleView = new SampleView(model, openFunction, visit);
const changeTheme = setUpTheme(() => tracks.draw());
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const picker = /** @type {HTMLSelectElement} */ (byId("threads"));
/** For each piece of work, what it was last done for. @type {Map<string, string>} */
const doneFor = new Map();
let view = opening;

/** Does the work unless its inputs are as they were. @type {(name: string, inputs: unknown[], work: () => void) => void} */
function refresh(name, inputs, work) {
	if (doneFor.get(name) === JSON.stringify(inputs)) return;
	doneFor.set(name, JSON.stringify(inputs));
	work();
}

function selectSamples() {
	const isWhole = view.from === opening.from && view.to === opening.to;

	model.select(data.threads.map(threadChoices.get(view.thread)?.takes ?? Boolean), isWhole ? -Infinity : view.from, isWhole ? Infinity : view.to);

	const { ns, part } = model.whole;
	const [from, to] = [view.from, view.to].map((edge) => formatInstant(edge, view.to - view.from));
	const what = model.hasTasks ? "parked tasks" : "threads";

	strip.show(view.from, view.to);
	byId("selection").textContent = data.diff
		? `These ${what}: ${reading.brief(model.whole)}`
		: `From ${from} to ${to}: ${formatTime(ns)} in these ${what}` +
			(part && !model.hasTasks ? `, ${formatShare(part, ns)} of it waiting` : "") +
			(data.stepNs ? `. Samples are merged in steps of ${formatTime(data.stepNs)}; report --time shows single ones.` : "");
}

function showControls() {
	if (picker.value !== view.thread) picker.value = view.thread;
	if (searchBox.value !== view.search) searchBox.value = view.search;
	byId("invert").setAttribute("aria-pressed", String(view.inverted));
	byId("invert").hidden = view.tab !== "flame";
	byId("mine").setAttribute("aria-pressed", String(view.mine));
	for (const tab of ["flame", "threads", "waits"]) {
		byId(`${tab}-tab`).hidden = !tabs.includes(tab);
		byId(`${tab}-tab`).setAttribute("aria-pressed", String(tab === view.tab));
		byId(`${tab}-view`).hidden = tab !== view.tab;
	}
}

/** @param {unknown[]} stacks what the sums depend on */
function showPanel(stacks) {
	const symbol = view.tab === "flame" ? view.symbol : -1;
	const event = view.tab === "threads" ? view.event : -1;
	const hadFocus = byId("panel").contains(document.activeElement);

	byId("panel").hidden = symbol < 0 && event < 0;
	refresh("panel", [symbol, event, symbol < 0 ? view.mine : stacks], () => {
		const subject = byId("subject");

		subject.replaceChildren();
		if (symbol >= 0) functionView.fill(subject, symbol);
		if (event >= 0) sampleView.fill(subject, event);
		byId("panel").scrollTop = 0;
		if (hadFocus) (subject.querySelector("h2") ?? byId(view.tab === "threads" ? "tracks" : "flame")).focus();
	});
}

/** @param {unknown[]} stacks */
function showFlame(stacks) {
	refresh("boxes", [stacks, view.inverted], () => flame.takeSums(view.inverted));
	view = { ...view, zoom: flame.possible(view.zoom) };
	flame.matches = table.matches = search.matches;
	flame.open = view.symbol;
	table.sort = view.sort;

	let isDrawn = false;

	refresh("zoom", [stacks, view.inverted, view.zoom], () => {
		flame.show(view.zoom);
		isDrawn = true;
	});
	refresh("marks", [view.search, view.symbol], () => isDrawn || flame.redraw());
	refresh("rows", stacks, () => table.takeSums());
	refresh("table", [stacks, view.search, view.sort], () => table.draw());
	table.mark(view.symbol);
}

function show() {
	view = { ...view, tab: tabs.includes(view.tab) ? view.tab : opening.tab, thread: threadChoices.has(view.thread) ? view.thread : opening.thread };

	const samples = [view.thread, view.from, view.to];
	const stacks = [...samples, view.mine];

	showTooltip();
	showControls();
	model.mine = view.mine;
	refresh("samples", samples, selectSamples);
	if (!data.diff) refresh("strip", [view.thread], () => strip.draw());
	refresh("search", [stacks, view.search], () => search.run(view.search));
	showPanel(stacks);
	tracks.matches = search.matches;
	if (view.tab === "flame") showFlame(stacks);
	else if (view.tab === "threads") tracks.show(view);
	else refresh("waits", stacks, () => waits.draw());
}

/** @type {import("./address.js").Go} */
function go(changes, gesture) {
	view = { ...view, ...changes };
	show();
	address.write(view, gesture);
}

function showAddress() {
	const before = view;

	view = address.read();
	show();
	if (view.tab === "flame" && view.symbol >= 0 && view.symbol !== before.symbol) flame.scrollToFunction(view.symbol);
}

/** An open function's view follows the zoom. @type {(zoom: string[][], symbol: number) => void} */
function zoomTo(zoom, symbol) {
	go({ zoom, symbol: view.symbol >= 0 && model.kindOf(symbol) !== "thread" ? symbol : view.symbol });
}

/** @param {number} symbol */
function openFunction(symbol) {
	view = { ...view, tab: "flame", symbol };
	show();
	go({ zoom: flame.zoomToSee(symbol) });
	flame.scrollToFunction(symbol);
	// In a narrow window it stands below the table.
	if (byId("panel").getBoundingClientRect().top > innerHeight) byId("panel").scrollIntoView();
}

/**
 * Shows a sample or a wait on its track. For one instant of it, the range stays if it has that.
 * @type {(event: number, ns?: number) => void}
 */
function visit(event, ns = NaN) {
	go({ tab: "threads", event, ...(!(ns >= view.from && ns < view.to) && tracks.rangeAround(event)) });
	tracks.frame.focus();
}

/** Or all again, if it is chosen already. @type {(thread: number, id: "tid" | "pid") => void} */
function pickAlone(thread, id) {
	const key = keyOfThread(data.threads, data.threads[thread], id);

	// The only process is no choice of its own.
	go({ thread: key === view.thread ? opening.thread : threadChoices.has(key) ? key : "all" });
	tracks.frame.focus();
}

/** @param {string} name */
function pickThreadsNamed(name) {
	const only = data.threads.find((thread) => thread.name === name) ?? data.threads[0];

	go({ thread: threadChoices.has(`name:${name}`) ? `name:${name}` : keyOfThread(data.threads, only, "tid"), search: "" });
	picker.focus();
}

const invert = () => go({ tab: "flame", inverted: !view.inverted, zoom: [] });
const switchMine = () => go({ mine: !view.mine, zoom: [] });
const closePanel = () => go(view.tab === "flame" ? { symbol: -1 } : { event: -1 });

function reset() {
	go({ zoom: [], search: "", from: opening.from, to: opening.to, symbol: -1, event: -1 });
	flame.frame.scrollTop = 0;
}

function stepBack() {
	if (document.activeElement === searchBox) {
		byId(view.tab === "threads" ? "tracks" : view.tab).focus();
		if (view.search) return go({ search: "" });
	}
	if (view.tab === "flame" && view.zoom.length) go({ zoom: view.zoom.slice(0, -1) });
	else if (!byId("panel").hidden) closePanel();
	else reset();
}

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
	const key = event.key.length > 1 ? event.key : event.key.toLowerCase();

	if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
	if (key === "Escape") stepBack();
	else if (event.target === searchBox && key === "Enter") byId(view.tab === "threads" ? "tracks" : view.tab).focus();
	else if (event.target === searchBox) return;
	else if (key === "/") searchBox.select();
	else if (key === "i") invert();
	else if (key === "m") switchMine();
	else if (key === "t") changeTheme();
	else if (event.target !== picker && tabs[Number(key) - 1]) go({ tab: tabs[Number(key) - 1] });
	else return;
	event.preventDefault();
}

function fillLegend() {
	const kinds = new Set(search.isFunction.flatMap((used, symbol) => (used ? [model.kindOf(symbol)] : [])));

	for (const [className, words] of reading.legend(kinds)) append(byId("legend"), "li", words, className);
}

for (const tab of tabs) byId(`${tab}-tab`).addEventListener("click", () => go({ tab }));
byId("theme").addEventListener("click", changeTheme);
byId("invert").addEventListener("click", invert);
byId("mine").addEventListener("click", switchMine);
byId("reset").addEventListener("click", reset);
byId("close").addEventListener("click", closePanel);
byId("time").classList.toggle("timeless", Boolean(data.diff));
searchBox.addEventListener("input", () => go({ search: searchBox.value }, "search"));
picker.addEventListener("change", () => go({ thread: picker.value }, "thread"));
document.addEventListener("keydown", pressAnywhere);
addEventListener("popstate", showAddress);
// A browser may put back what the controls last held, after the page has set them.
addEventListener("pageshow", () => setTimeout(showControls));
fillWords(data);
fillLegend();
showAddress();
