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

		return { group, rect, text, name, details, start, end: start + Number(group.getAttribute("data-ns")) };
	});
	const boxOf = new Map(boxes.map((box) => [box.rect, box]));
	const [root] = boxes;
	const margin = Number(root.rect.getAttribute("x"));
	const fullWidth = Number(root.rect.getAttribute("width"));
	let query = "";

	/** @type {(name: string, width: number) => string} */
	const fit = (name, width) => {
		const room = Math.floor((width - 6) / CHARACTER_PIXELS);
		const head = Math.floor(room / 2) - 1;

		if (room < 5) return "";
		return name.length <= room ? name : `${name.slice(0, head)}..${name.slice(head + 2 - room)}`;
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
		part("reset").textContent = target === root ? "" : "Reset zoom";
	};

	/**
	 * Text that some name holds is taken as it is; anything else, as a regular expression.
	 * @returns {(name: string) => boolean}
	 */
	const matcher = () => {
		/** @param {string} name */
		const holds = (name) => name.toLowerCase().includes(query.toLowerCase());

		try {
			const pattern = new RegExp(query, "i");

			return boxes.some((box) => holds(box.name)) ? holds : (name) => pattern.test(name);
		} catch {
			return holds;
		}
	};

	/** @param {string} text */
	const search = (text) => {
		query = text;

		const matches = matcher();
		const bound = part("boxes").getAttribute("data-pruned") === "yes" ? "at least " : "";
		let countedUntil = 0;
		let ns = 0;

		for (const box of boxes) {
			const match = Boolean(query) && box !== root && matches(box.name);

			box.group.classList.toggle("match", match);
			if (!match || box.start < countedUntil) continue;
			ns += box.end - box.start;
			countedUntil = box.end;
		}
		part("matched").textContent = query && `Matched ${bound}${((100 * ns) / (root.end || 1)).toFixed(1)}%`;
	};

	const ask = () => search(prompt("Search for a name or a regular expression", query) ?? query);
	/** @param {Event} event */
	const boxAt = (event) => boxOf.get(/** @type {Element} */ (event.target));

	// A tall graph opens at its root, which may be far below the heading.
	root.rect.scrollIntoView({ block: "center" });
	// The controls appear only where the script runs, and so not in an <img>.
	part("search").textContent = "Search (/)";
	part("search").addEventListener("click", ask);
	part("reset").addEventListener("click", () => zoom(root));
	part("boxes").addEventListener("click", (event) => zoom(boxAt(event) ?? root));
	document.addEventListener("mouseover", (event) => {
		const box = boxAt(event);

		part("status").textContent = box ? `${fit(box.name, fullWidth / 2.5)}: ${box.details}` : "";
	});
	document.addEventListener("keydown", (event) => {
		if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
			event.preventDefault();
			ask();
		} else if (event.key === "Escape") {
			zoom(root);
			search("");
		}
	});
}
