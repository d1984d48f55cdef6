// SPDX-License-Identifier: GPL-2.0-or-later
// How the tests of the html and the svg find things in them, and use them.

export const box = (page, name) => page.locator("#boxes div").getByText(name, { exact: true }).first();
export const shape = (page, name) => page.locator(`g:has(> title:text-matches("^${name}\\\\s")) > rect`).first();
export const nameIn = (page, list, name) => page.locator(`${list} button`).getByText(name, { exact: true }).first();
export const names = (page) => page.locator("#rows button").allTextContents();
export const textOf = (page, id) => page.evaluate((one) => document.querySelector(one).textContent, id);

/** The text of each cell, row by row. */
export const cellsOf = (page, rows) => page.$$eval(rows, (lines) => lines.map(({ cells }) => Array.from(cells, (cell) => cell.textContent)));

export async function tableOf(page) {
	return Object.fromEntries((await cellsOf(page, "#rows tr")).map((cells) => [cells[4], [0, 1].map((i) => cells[i].split("%")[0])]));
}

const percentOf = async (part, whole) => Math.round((100 * (await part.boundingBox()).width) / (await whole.boundingBox()).width);

export const percentWide = (page, name) => percentOf(box(page, name), page.locator("#boxes"));
export const shapePercentWide = (page, name) => percentOf(shape(page, name), shape(page, "all"));

export async function press(page, ...keys) {
	for (const key of keys) await page.keyboard.press(key);
}

export async function drag(page, from, to, id = "#strip") {
	const { x, y, width } = await page.locator(id).boundingBox();

	await page.mouse.move(x + from * width, y + 20);
	await page.mouse.down();
	await page.mouse.move(x + to * width, y + 20, { steps: 3 });
	await page.mouse.up();
}

/** The text of those that match and that nothing covers, clips or has scrolled away. */
export function inSight(page, selector) {
	return page.$$eval(selector, (elements) =>
		elements
			.filter((element) => {
				const { left, top, width, height } = element.getBoundingClientRect();

				return width && element.contains(document.elementFromPoint(left + width / 2, top + height / 2));
			})
			.map((element) => element.textContent),
	);
}

/** Goes through the history, and waits until the page has followed. */
export async function travel(page, steps) {
	await page.evaluate(
		(by) =>
			new Promise((arrived) => {
				addEventListener("popstate", () => setTimeout(arrived), { once: true });
				history.go(by);
			}),
		steps,
	);
}

/** Where a thread's track is at a part of the range. */
export async function onTrack(page, label, part) {
	const { y, height } = await nameIn(page, "#labels", label).boundingBox();
	const { x, width } = await page.locator("#canvas").boundingBox();

	return [x + part * width, y + height / 2];
}
