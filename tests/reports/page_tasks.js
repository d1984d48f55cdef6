// SPDX-License-Identifier: GPL-2.0-or-later
// The page and the picture of run.data, a recording of goroutines: no share is of both them and threads.
import { execFileSync } from "node:child_process";
import { expect, inBrowser, textShares } from "./browser.js";
import { cellsOf, onTrack, shapePercentWide, tableOf, textOf } from "./page_parts.js";

const { waits } = JSON.parse(execFileSync("hrsample", ["report", "run.data", "-f", "json"], { encoding: "utf8" })).tasks;
const firstRows = (shares) => Object.entries(shares).filter(([, [self]]) => Number(self) >= 5).sort();

const { errors } = await inBrowser(async (open) => {
	let page = await open("run.html");

	expect("it opens with the tasks", await textOf(page, "#selection"), /in these parked tasks$/);
	expect("and their shares", firstRows(await tableOf(page)), firstRows(textShares("run.data", "--tasks")));
	await page.selectOption("#threads", "all");
	expect("all threads, and no task", firstRows(await tableOf(page)), firstRows(textShares("run.data", "--no-tasks", "--idle")));

	page = await open("run.html#tab=waits");
	expect("their first wait", (await cellsOf(page, "#places tr")).flat().find((text) => text.endsWith("%")), `${waits[0].percent.toFixed(1)}%`);
	expect("scans among the longest waits", await cellsOf(page, "#longest tbody tr"), []);

	page = await open("run.html#tab=threads");
	await page.mouse.click(...(await onTrack(page, "goroutine main (parked)", 0.5)));
	expect("a point on their track", await textOf(page, "#subject h2"), /^Sleep, .* of parked tasks' time$/);

	page = await open("run.svg");
	expect("svg: the tasks' half", await shapePercentWide(page, ".parked tasks."), 50);
	page.once("dialog", (dialog) => dialog.accept("runtime.gopark"));
	await page.click("#search");
	expect("svg: a search", await textOf(page, "#matched"), /^Matched (100|9\d)\.\d% of \[parked tasks\], 0\.\d% of \[threads\]$/);
});

expect("console errors", errors, []);
