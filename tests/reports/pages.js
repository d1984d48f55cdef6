// SPDX-License-Identifier: GPL-2.0-or-later
// pages.js BROWSER uses the html and svg that viewers.sh has made, as a person would.
import { expect, inBrowser, textShares } from "./browser.js";
import { FAULTS } from "./page_faults.js";
import { box, drag, names, percentWide, press, shape, shapePercentWide, tableOf } from "./page_parts.js";
import { VIEWS } from "./page_views.js";

const browser = process.argv[2];

async function withMouse(page) {
	expect("the account", await page.textContent("#account"), /^10,000 samples in 10.00 s/);
	expect("the table is the text report's", await tableOf(page), textShares("server.data"));
	expect("its error", await page.textContent("#rows small"), "±0.9");
	expect("the legend", await page.locator("#legend li").allTextContents(), ["user", "kernel"]);
	expect("walk's width, %", await percentWide(page, "walk"), 15);
	await box(page, "walk").hover();
	expect("its tooltip", await page.textContent("#tooltip"), /walk in server\n15.0% of all, 1.50 s/);
	await box(page, "serve").click();
	expect("zoomed to serve", [await percentWide(page, "serve"), await percentWide(page, "walk")], [100, 25]);
	await page.fill("#search", "walk|^pars");
	expect("a search counts recursion once", await page.textContent("#matched"), "Matched 59.0%, 5.90 s");
	expect("boxes that it marks", await page.locator("#boxes .match").count(), 4);
	await page.fill("#search", "absent");
	expect("a name that is not there", await page.textContent("#matched"), "No match");
	await page.click("#reset");

	await page.click("#invert");
	expect("inverted, compress's width", await percentWide(page, "compress"), 26);
	await page.click("#invert");
	await page.click("th[data-key=total]");
	expect("sorted by total", (await names(page)).slice(0, 3), ["main", "serve", "parse"]);
	await page.click("th[data-key=name]");
	expect("sorted by name", await names(page), (await names(page)).sort());

	await drag(page, 0.5, 0.75);
	expect("a dragged range", await page.textContent("#selection"), /^From 3 s to 4.5 s: 2.10 s/);
	expect("its table", await tableOf(page), textShares("server.data", "--time", "3,4.5"));
	await page.click("#reset");
	await page.selectOption("#threads", { label: "worker (TID 101)" });
	expect("one thread's table", await tableOf(page), textShares("server.data", "--tid", "101"));
}

async function withKeys(page) {
	await press(page, "/", "t", "c", "p", "Enter");
	expect("a search by keyboard", await page.textContent("#matched"), /^Matched 5.0%/);
	await press(page, "ArrowDown", "ArrowRight", "Enter");
	expect("a zoom by keyboard", [await page.textContent("#details"), await percentWide(page, "worker")], ["worker: 36.0% of all, 3.60 s", 100]);
	await press(page, "Escape", "Shift+Tab", "ArrowRight", "ArrowRight", "Shift+ArrowRight");
	expect("a range by keyboard", await page.textContent("#selection"), /^From 0.3 s to 0.9 s/);
}

async function withThemes(open) {
	const paper = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
	const page = await open("server.html");

	// Firefox's driver cannot set the system's theme.
	if (browser === "chromium") expect("the system's dark theme", await paper(await open("server.html", { colorScheme: "dark" })), "rgb(21, 24, 29)");
	expect("the system's light theme", await paper(page), "rgb(255, 255, 255)");
	await press(page, "t");
	await page.reload();
	expect("the other is remembered", await paper(page), "rgb(21, 24, 29)");
	await press(page, "t");
	expect("and changes back", await paper(page), "rgb(255, 255, 255)");
}

async function withWaits(page) {
	const colours = await page.$$eval("#legend li", (items) => items.map((item) => getComputedStyle(item, "::before").backgroundColor));

	expect("colours of the legend, and different ones", [colours.length, new Set(colours).size], [9, 9]);
	expect("idle threads are set aside", await tableOf(page), textShares("waits.data"));
	await page.selectOption("#threads", { label: "All threads (4)" });
	await drag(page, 0.375, 0.875);
	expect("a range cuts waits", await tableOf(page), textShares("waits.data", "--idle", "--time", "1.5,3.5"));
}

async function withSvg(page) {
	const wide = (name) => shapePercentWide(page, name);

	expect("svg: walk's width, %", await wide("walk"), 15);
	await shape(page, "serve").click();
	expect("svg: zoomed to serve", [await wide("walk"), await shape(page, "worker").isVisible()], [25, false]);
	expect("svg: its status", await page.textContent("#status"), /^serve: 60.0% ± 1.0, 6.00 s/);
	await page.click("#reset");
	expect("svg: zoom reset", await wide("worker"), 36);
	page.once("dialog", (dialog) => dialog.accept("walk|^pars"));
	await page.click("#search");
	expect("svg: a search", await page.textContent("#matched"), "Matched 59.0%");
}

const titlesOf = (page) => page.$$eval("#boxes title", (titles) => titles.map((title) => title.textContent.split("\n")[0]));

const { errors, requests } = await inBrowser(async (open) => {
	const hostile = Object.keys(textShares("hostile.data")).sort();

	await withMouse(await open("server.html"));
	await withKeys(await open("server.html"));
	await withThemes(open);
	await withWaits(await open("waits.html"));
	const redis = await open("redis.html");

	await redis.click("#more");
	await redis.click("#more");
	expect("a real recording's table", await tableOf(redis), textShares("redis.data"));
	await withSvg(await open("server.svg"));
	expect("html: hostile names stay text", (await names(await open("hostile.html"))).sort(), hostile);

	const titles = await titlesOf(await open("hostile.svg"));

	expect("svg: hostile names that are missing", hostile.filter((name) => !titles.includes(name)), []);
	expect("html of no samples", await names(await open("empty.html")), []);
	expect("svg of no samples", await titlesOf(await open("empty.svg")), ["all"]);

	const fills = await (await open("diff.svg")).$$eval("#boxes g", (groups) =>
		Object.fromEntries(groups.map(({ children: [title, rect] }) => [title.textContent.split("\n")[0], rect.getAttribute("fill")])),
	);
	const hue = (fill) => Math.sign(Math.trunc((parseInt(fill.slice(1, 3), 16) - parseInt(fill.slice(5), 16)) / 16)) || 0;

	expect("diff: red, blue and grey", [fills.walk, fills.tcp_sendmsg, fills.next_token].map(hue), [1, -1, 0]);
	for (const test of [...VIEWS, ...FAULTS]) await test(open);
}, browser);

expect("console errors", errors, []);
expect("requests", requests, []);
