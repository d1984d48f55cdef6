// SPDX-License-Identifier: GPL-2.0-or-later
// Steps by which a new user can get lost in a page, and what each must give.
import { expect, textShares, urlOf } from "./browser.js";
import { box, inSight, nameIn, names, percentWide, press, shapePercentWide, tableOf, textOf } from "./page_parts.js";

async function tabTo(page, id) {
	for (let left = 20; left && !(await page.evaluate((one) => document.activeElement?.id === one, id)); left--) await press(page, "Tab");
}

async function backFromAnotherPage(open) {
	const page = await open("server.html");

	await page.selectOption("#threads", { label: "worker (TID 101)" });
	await page.fill("#search", "compress");
	await page.evaluate((url) => location.assign(url), urlOf("waits.html"));
	await page.waitForURL(/waits.html/);
	await page.evaluate(() => history.back());
	await page.waitForFunction(() => location.pathname.endsWith("server.html") && document.querySelector("#rows tr"));
	expect("Back from another page: the controls", [await page.inputValue("#threads"), await page.inputValue("#search")], ["tid:101", "compress"]);
	expect("and that thread's figures", await tableOf(page), { compress: textShares("server.data", "--tid", "101").compress });
}

async function oneTotal(open) {
	const page = await open("missed.html");
	const header = await page.evaluate(() => document.querySelector("header").innerText);

	expect("missed time: one total", await textOf(page, "#selection"), /: 5.15 s in these threads/);
	expect("no other total or count of threads", header.match(/8.03 s|5 threads/g), null);
	expect("what has no samples is told", header, /ran for 2.88 s more/);
}

async function cursorInSight(open) {
	const page = await open("deep.html");

	await tabTo(page, "flame");
	await press(page, "ArrowDown");
	expect("the cursor's line at 1280×720", await inSight(page, "#details"), ["t: 100.0% of all, 1.00 s"]);
	await press(page, ...Array(30).fill("ArrowDown"));
	expect("and far down, with its box", [await inSight(page, ".cursor"), (await inSight(page, "#details")).length], [["level_29"], 1]);
}

/** From a picture of the cursor's box: the contrast of its left edge with its inside. */
async function cursorContrast(page) {
	const { x, y } = await page.locator(".cursor").boundingBox();
	const picture = await page.screenshot({ clip: { x, y, width: 200, height: 17 } });

	return page.evaluate(async (base64) => {
		const image = Object.assign(new Image(), { src: `data:image/png;base64,${base64}` });
		const context = new OffscreenCanvas(200, 17).getContext("2d");
		const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
		const light = (at) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => sum + weight * linear(context.getImageData(at, 8, 1, 1).data[i]), 0.05);

		await image.decode();
		context.drawImage(image, 0, 0);
		return Math.max(light(1), light(190)) / Math.min(light(1), light(190));
	}, picture.toString("base64"));
}

async function clearCursor(open) {
	const page = await open("waits.html");
	const contrasts = [];

	await page.mouse.move(0, 0);
	await press(page, "t");
	await page.focus("#flame");
	// A thread, user code, the kernel and a wait.
	for (const rows of [1, 2, 4, 2]) {
		await press(page, ...Array(rows).fill("ArrowDown"));
		contrasts.push(await cursorContrast(page));
	}
	expect(`dark theme: contrasts of the cursor, ${contrasts.map((one) => one.toFixed(1))}, are at least 4.5`, [await page.getAttribute("html", "data-theme"), Math.min(...contrasts) >= 4.5], ["dark", true]);
	await press(page, "t");
}

async function functionsComeIntoView(open) {
	const page = await open("deep.html");

	for (const name of ["deep_leaf", "thin_leaf", "shallow_leaf", "deep_leaf"]) {
		await nameIn(page, "#rows", name).click();
		expect(`${name}, from the table`, await inSight(page, "#boxes .match"), [name]);
	}
	await press(page, "i");
	await nameIn(page, "#rows", "main").click();
	expect("main, inverted", await inSight(page, "#boxes .match"), ["main"]);
}

async function openingRows(open) {
	const page = await open("deep.html");

	for (const [button, wanted] of [["#reset", "t"], ["#invert", "deep_leaf"]]) {
		await nameIn(page, "#rows", "deep_leaf").click();
		await box(page, "level_88").click();
		await page.click(button);
		expect(`a deep zoom, then ${button}`, (await inSight(page, "#boxes div")).slice(0, 2), ["all", wanted]);
	}
}

async function keysStepBack(open) {
	const page = await open("server.html");

	await box(page, "serve").click();
	await box(page, "walk").click();
	await press(page, "Escape");
	expect("two zooms, Esc", [await percentWide(page, "serve"), await percentWide(page, "walk")], [100, 25]);
	await press(page, "/", "Escape");
	expect("a zoom, /, Esc", await percentWide(page, "walk"), 15);
	await page.focus("#threads");
	await press(page, "ArrowDown");

	const picked = await page.inputValue("#threads");

	await press(page, "i", "/", "w");
	expect(
		"a thread by keyboard, then i and /",
		[picked !== "all", await page.inputValue("#threads"), await page.getAttribute("#invert", "aria-pressed"), await page.inputValue("#search")],
		[true, picked, "true", "w"],
	);
}

async function showMore(open) {
	const page = await open("wide.html");

	await page.focus("#more");
	await press(page, "Enter");
	expect("Show more by keyboard", await inSight(page, "#rows :focus"), [(await names(page))[50]]);
}

async function zoomAcrossThreads(open) {
	const page = await open("server.html");

	await box(page, "serve").click();
	await page.selectOption("#threads", "tid:100");
	await page.selectOption("#threads", "all");
	expect("a zoom that the thread has is kept", await percentWide(page, "serve"), 100);
	await page.selectOption("#threads", "tid:101");
	await page.selectOption("#threads", "all");
	expect("one that it lacks is dropped", await percentWide(page, "serve"), 60);
}

async function searches(open) {
	const page = await open("server.html");
	const answer = async (query) => {
		await page.fill("#search", query);
		return textOf(page, "#matched");
	};

	expect("a bad pattern", await answer("tcp_("), /“tcp_\(”.* not a valid pattern: unterminated/);
	expect("a space after a name", await answer("tcp_ "), "Matched 5.0%, 500.0 ms");
	expect("a thread's name", await answer("worker"), /^“worker” is a thread/);
	expect("which leaves the table", await tableOf(page), textShares("server.data"));
	await page.click("#matched button");
	expect("and offers the thread", await tableOf(page), textShares("server.data", "--tid", "101"));
}

async function fullTopRow(open) {
	const page = await open("wide.html#inverted=1");
	const covered = await page.$$eval("#boxes div", (boxes) =>
		boxes.filter(({ offsetTop }) => offsetTop === 18).reduce((sum, one) => sum + one.getBoundingClientRect().width / one.parentElement.clientWidth, 0),
	);

	expect("a wide profile's inverted top row, %", Math.round(100 * covered), 100);
	await page.locator(".gathered").first().click();
	expect("its narrow functions open out", await page.locator("#boxes .user").count(), 400);
}

async function svgsOpenAtTheTop(open) {
	for (const file of ["deep.svg", "deep-diff.svg"]) {
		const page = await open(file);
		const shown = await page.$$eval("#heading, svg > rect:not(#paper), #boxes > g:first-child rect, #search", (parts) =>
			parts.map((part) => part.getBoundingClientRect()).map(({ top, bottom }) => top >= 0 && bottom <= innerHeight),
		);

		expect(`${file}: its heading, key, root and search are in sight`, [shown.length >= 4, shown.includes(false)], [true, false]);
	}
}

async function svgsAnswer(open) {
	let page = await open("diff.svg");

	page.once("dialog", (dialog) => dialog.accept("walk "));
	await page.click("#search");
	expect("a search of a diff's svg", await textOf(page, "#matched"), "Matched 1.50 s in A, 3.00 s in B: +1.50 s");
	page = await open("server.svg");
	await tabTo(page, "boxes");
	await press(page, "ArrowUp", "ArrowUp", "ArrowUp", "Enter");
	expect("svg: a zoom by keyboard", [await textOf(page, "#status"), await shapePercentWide(page, "walk")], ["serve: 60.0% ± 1.0, 6.00 s", 25]);
	await press(page, "ArrowUp", "ArrowRight", "Enter", "Escape");
	expect("svg: Esc goes one step back", await shapePercentWide(page, "walk"), 25);
}

export const FAULTS = [
	backFromAnotherPage,
	oneTotal,
	cursorInSight,
	clearCursor,
	functionsComeIntoView,
	openingRows,
	keysStepBack,
	showMore,
	zoomAcrossThreads,
	searches,
	fullTopRow,
	svgsOpenAtTheTop,
	svgsAnswer,
];
