// SPDX-License-Identifier: GPL-2.0-or-later
// What stands above the views: the recording's words, the choices of threads, and the theme.
import { append, byId, formatCount, formatInstant } from "./common.js";

/** @typedef {Map<string, {label: string, takes: (thread: import("./data.js").Thread) => boolean}>} ThreadChoices by key */

const THEME_KEY = "hrsample-theme";

/** @param {import("./data.js").Data} data */
export function fillWords({ words, diff, sources, why }) {
	// The count is of the threads that there were at first, and the picker has those with samples.
	document.title = diff ? `From ${words[0].name} (A) to ${words[1].name} (B)` : words[0].title.replace(/, \d+ threads?\)$/, ")");
	byId("title").textContent = document.title;
	byId("occasion").textContent = diff ? diff.verdict.replace("+/-", "±") : words[0].occasion;
	for (const { start_ns: start, waits } of why?.deadlocks ?? []) {
		const links = waits.map(({ thread, object, where }) => `${thread.name} (${thread.tid}) waits${object && ` on ${object}`} in ${where}`);

		append(byId("cautions"), "li", `Deadlock from ${formatInstant(start, start)} on. Each waits for the next: ${links.join("; ")}.`, "caution deadlock");
	}
	words.forEach(({ title, occasion, account, cautions, notes }, side) => {
		const prefix = diff ? `${"AB"[side]}: ` : "";

		append(byId("account"), "p", diff ? `${prefix}${title}, ${occasion}. ${account}` : account);
		for (const caution of cautions) append(byId("cautions"), "li", prefix + caution, "caution");
		for (const note of notes) append(byId("notes"), "li", prefix + note);
	});
	byId("holds").hidden = !sources.length;
	byId("holds").textContent = `This page holds source code, from ${formatCount(sources.length)} ${sources.length > 1 ? "files" : "file"}`;
}

/**
 * The key of the choice that is one thread, or its process.
 * @type {(threads: import("./data.js").Thread[], thread: import("./data.js").Thread, id: "tid" | "pid") => string}
 */
export function keyOfThread(threads, thread, id) {
	if (thread.tasks) return id === "tid" ? `tasks:${threads.indexOf(thread)}` : threads.some(({ tasks, idle }) => tasks && !idle) ? "tasks" : "all-tasks";
	return `${id}:${thread[id]}${thread.host === threads[0].host ? "" : `@${thread.host}`}`;
}

/**
 * Fills the picker. The first choice is the one with which the page opens.
 * @type {(data: import("./data.js").Data) => ThreadChoices}
 */
export function offerThreads({ threads: tracks, diff }) {
	/** @type {ThreadChoices} */
	const choices = new Map();
	const threads = tracks.filter((track) => !track.tasks);
	const tasks = tracks.filter((track) => track.tasks);
	const working = threads.filter((thread) => !thread.idle).length;
	/** @type {(keyOf: (thread: typeof threads[0]) => string, labelOf: (members: typeof threads) => string | false) => void} */
	const offerGroups = (keyOf, labelOf) => {
		/** @type {Map<string, typeof threads>} */
		const groups = new Map();

		for (const thread of threads) groups.get(keyOf(thread))?.push(thread) ?? groups.set(keyOf(thread), [thread]);
		for (const [key, members] of groups) {
			const label = labelOf(members);

			if (label) choices.set(key, { label, takes: (thread) => !thread.tasks && keyOf(thread) === key });
		}
	};

	// No choice has both threads and tasks, whose times do not add up.
	if (tasks.some(({ idle }) => !idle)) choices.set("tasks", { label: "Parked tasks", takes: (track) => track.tasks && !track.idle });
	if (working < threads.length) choices.set("working", { label: `Threads that did work (${working} of ${threads.length})`, takes: (thread) => !thread.tasks && !thread.idle });
	if (threads.length || !tasks.length) choices.set("all", { label: diff ? "All threads" : `All threads (${formatCount(threads.length)})`, takes: (thread) => !thread.tasks });
	if (tasks.some(({ idle }) => idle)) choices.set("all-tasks", { label: "Parked tasks, with the idle ones", takes: (track) => track.tasks });
	// Ids mean nothing from one run to the next.
	offerGroups(
		({ name }) => `name:${name}`,
		(members) => (diff ? members[0].name : members.length > 1 && `${members[0].name} (all ${members.length})`),
	);
	if (!diff) {
		offerGroups(
			(thread) => keyOfThread(tracks, thread, "pid"),
			(members) => members.length < threads.length && `Process ${members[0].pid} (${members[0].title || (members.find(({ pid, tid }) => pid === tid) ?? members[0]).name})`,
		);
		offerGroups(
			(thread) => keyOfThread(tracks, thread, "tid"),
			([{ name, tid, idle }]) => `${name} (TID ${tid}${idle ? ", idle" : ""})`,
		);
	}
	for (const group of diff ? [] : tasks) {
		const label = `${group.name} (PID ${group.pid}${group.idle ? ", idle" : ""})`;

		choices.set(keyOfThread(tracks, group, "tid"), { label, takes: (track) => track === group });
	}
	for (const [key, { label }] of choices) append(byId("threads"), "option", label).value = key;
	return choices;
}

/**
 * Follows the system until the user chooses. Returns the function that changes the theme.
 * @param {() => void} changed
 */
export function setUpTheme(changed) {
	const darkSystem = matchMedia("(prefers-color-scheme: dark)");
	/** @type {string | null} */
	let chosen = null;
	const apply = () => {
		document.documentElement.dataset.theme = chosen ?? (darkSystem.matches ? "dark" : "light");
		changed();
	};
	/** @param {() => void} use */
	const withStorage = (use) => {
		try {
			use();
		} catch {
			// Where a browser refuses storage, the choice lasts as long as the page.
		}
	};

	withStorage(() => (chosen = localStorage.getItem(THEME_KEY)));
	darkSystem.addEventListener("change", apply);
	apply();
	return () => {
		const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";

		chosen = other;
		withStorage(() => localStorage.setItem(THEME_KEY, other));
		apply();
	};
}
