// SPDX-License-Identifier: GPL-2.0-or-later
"use strict";
{
	const CHARACTER_PIXELS = 6.7;

	/** @param {string} id */
	const part = (id) => /** @type {Element} */ (document.getElementById(id));

	/** Depth first, so a box comes before those that stand on it. */
	const boxes = Array.from(part("boxes").children, (group) => {
		const [title, rect, text] = group.children;
		const [name, details] = (title.textContent ?? "").split("\n");
		const start = Number(group.getAttribute("data-at"));

		const end = start + Number(group.getAttribute("data-ns"));

		return { group, rect, text, name, details, start, end, y: Number(rect.getAttribute("y")) };
	});
	const boxOf = new Map(boxes.map((box) => [box.rect, box]));
	const [root] = boxes;
	const margin = Number(root.rect.getAttribute("x"));
	const fullWidth = Number(root.rect.getAttribute("width"));
	const isDiff = root.group.hasAttribute("data-a");
	/** Parked tasks and threads, of which no share is of both; or none. */
	const halves = part("boxes").hasAttribute("data-halves") ? boxes.filter((box) => box.y === boxes[1].y) : [];
	/** The zooms that Esc goes back through. */
	const zooms = [root];
	let cursor = root;
	let query = "";

	/** @type {(name: string, width: number) => string} */
	const fit = (name, width) => {
		const room = Math.floor((width - 6) / CHARACTER_PIXELS);
		const head = Math.floor(room / 2) - 1;

		if (room < 5) return "";
		return name.length <= room ? name : `${name.slice(0, head)}..${name.slice(head + 2 - room)}`;
	};

	/** Only a control that shows takes the focus. @type {(id: string, text: string) => void} */
	const label = (id, text) => {
		part(id).textContent = text;
		part(id).setAttribute("role", "button");
		part(id).setAttribute("tabindex", text ? "0" : "-1");
	};

	/** @param {typeof root | undefined} box */
	const describe = (box) => (part("status").textContent = box ? `${fit(box.name, fullWidth / 2)}: ${box.details}` : "");

	/** @param {typeof root} box */
	const moveCursor = (box) => {
		cursor.group.classList.remove("cursor");
		cursor = box;
		box.group.classList.add("cursor");
		describe(box);
	};

	/** @param {typeof root} target */
	const zoom = (target) => {
		const scale = fullWidth / (target.end - target.start || 1);
		const place = boxes.indexOf(target);

		boxes.forEach((box, index) => {
			const start = Math.max(box.start, target.start);
			const width = (Math.min(box.end, target.end) - start) * scale;
			const x = margin + (start - target.start) * scale;

			box.group.classList.toggle("outside", width <= 0 && box !== root);
			box.group.classList.toggle("above", index < place);
			if (width <= 0) return;
			box.rect.setAttribute("x", x.toFixed(2));
			box.rect.setAttribute("width", width.toFixed(2));
			box.text.setAttribute("x", (x + 3).toFixed(1));
			box.text.textContent = fit(box.name, width);
		});
		while (boxes.indexOf(zooms[zooms.length - 1]) >= place) zooms.pop();
		zooms.push(target);
		label("reset", target === root ? "" : "Reset zoom");
		moveCursor(target);
	};

	/**
	 * Text that some name holds is taken as it is; anything else, as a regular expression.
	 * @returns {(name: string) => boolean}
	 */
	const matcher = () => {
		/** @param {string} name */
		const holds = (name) => name.toLowerCase().includes(query.toLowerCase());
		const pattern = boxes.some((box) => holds(box.name)) ? undefined : new RegExp(query, "i");

		return pattern ? (name) => pattern.test(name) : holds;
	};

	/** @param {number} ns */
	const time = (ns) => (ns >= 1e9 ? `${(ns / 1e9).toFixed(2)} s` : `${(ns / 1e6).toFixed(1)} ms`);

	/** @type {(ns: number, whole: typeof root) => string} */
	const shareOf = (ns, whole) => `${((100 * ns) / (whole.end - whole.start || 1)).toFixed(1)}%`;

	/** @param {string} text */
	const search = (text) => {
		const bound = part("boxes").getAttribute("data-pruned") === "yes" ? "at least " : "";
		let countedUntil = 0;
		let ns = 0;
		let before = 0;
		let inFirstHalf = 0;
		let matches;

		query = text.trim();
		try {
			matches = matcher();
		} catch {
			matches = undefined;
		}
		for (const box of boxes) {
			const match = Boolean(query && box !== root && matches?.(box.name));

			box.group.classList.toggle("match", match);
			if (!match || box.start < countedUntil) continue;
			ns += box.end - box.start;
			if (box.start < halves[0]?.end) inFirstHalf = ns;
			before += Number(box.group.getAttribute("data-a"));
			countedUntil = box.end;
		}

		const after = Math.max(0, ns - before);
		const found = isDiff
			? `${time(before)} in A, ${time(after)} in B: ${after < before ? "-" : "+"}${time(Math.abs(after - before))}`
			: halves.map((half, at) => `${shareOf(at ? ns - inFirstHalf : inFirstHalf, half)} of ${half.name}`).join(", ") || shareOf(ns, root);

		part("matched").textContent = query && (matches ? `Matched ${bound}${found}` : `“${query}” is in no name, and is not a valid pattern`);
	};

	/** @param {string} key an arrow, which moves as the graph is drawn */
	const neighbour = (key) => {
		const shown = boxes.filter((box) => !box.group.classList.contains("outside"));
		const row = shown.filter((box) => box.y === cursor.y);
		const way = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;

		if (key === "ArrowLeft" || key === "ArrowRight") return row[row.indexOf(cursor) + way];

		const beyond = shown.filter((box) => (box.y - cursor.y) * way > 0 && box.start < cursor.end && box.end > cursor.start);

		return beyond.sort((a, b) => (a.y - b.y) * way || b.end - b.start - (a.end - a.start))[0];
	};

	const pinBar = () => {
		const { bottom, width } = part("paper").getBoundingClientRect();

		part("bar").setAttribute("transform", `translate(0 ${(Math.min(0, innerHeight - bottom) * (fullWidth + 2 * margin)) / width})`);
	};

	const ask = () => search(prompt("Search for a name or a regular expression", query) ?? query);
	/** @param {Event} event */
	const boxAt = (event) => boxOf.get(/** @type {Element} */ (event.target));

	// The controls appear only where the script runs, and so not in an <img>.
	label("search", "Search (/)");
	part("boxes").setAttribute("tabindex", "0");
	part("boxes").setAttribute("role", "application");
	part("boxes").setAttribute("aria-label", "Flame graph: arrows move, Enter zooms, Esc goes back");
	part("search").addEventListener("click", ask);
	part("reset").addEventListener("click", () => zoom(root));
	part("boxes").addEventListener("click", (event) => zoom(boxAt(event) ?? root));
	part("boxes").addEventListener("focus", () => moveCursor(cursor));
	document.addEventListener("mouseover", (event) => describe(boxAt(event)));
	document.addEventListener("keydown", (event) => {
		const inGraph = event.target === part("boxes");

		if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
			ask();
		} else if (event.key === "Escape") {
			if (zooms.length === 1) search("");
			zoom(zooms[Math.max(0, zooms.length - 2)]);
		} else if (event.key === "Enter" || (event.key === " " && inGraph)) {
			(inGraph ? cursor.rect : event.target)?.dispatchEvent(new MouseEvent("click", { bubbles: true }));
		} else if (inGraph && event.key.startsWith("Arrow") && !event.altKey) {
			moveCursor(neighbour(event.key) ?? cursor);

			const { top, bottom } = cursor.rect.getBoundingClientRect();

			if (top < 0 || bottom > part("bar").getBoundingClientRect().top) cursor.rect.scrollIntoView({ block: "center" });
		} else {
			return;
		}
		event.preventDefault();
	});
	addEventListener("scroll", pinBar);
	addEventListener("resize", pinBar);
	pinBar();
}
