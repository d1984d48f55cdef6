// SPDX-License-Identifier: GPL-2.0-or-later
// The page and the picture of run.data, a recording of goroutines: no share is of both them and threads.
import { execFileSync } from "node:child_process";
import { expect, inBrowser, textShares } from "./browser.js";
import { cellsOf, onTrack, shapePercentWide, tableOf, textOf } from "./page_parts.js";

const { tasks: { waits }, causes, total_ns: total } = JSON.parse(execFileSync("hrsample", ["report", "run.data", "-f", "json"], { encoding: "utf8" }));
const firstRows = (shares) => Object.entries(shares).filter(([, [self]]) => Number(self) >= 5).sort();

const { errors } = await inBrowser(async (open) => {
	let page = await open("run.html");

	expect("it opens with the tasks", await textOf(page, "#selection"), /in these parked tasks$/);
	expect("and their shares", firstRows(await tableOf(page)), firstRows(textShares("run.data", "--tasks")));
	await page.selectOption("#threads", "all");
	expect("all threads, and no task", firstRows(await tableOf(page)), firstRows(textShares("run.data", "--no-tasks", "--idle")));

	page = await open("run.html#tab=waits");
	expect("their first wait", (await cellsOf(page, "#places tr")).flat().find((text) => text.endsWith("%")), `${waits[0].percent.toFixed(1)}%`);
	expect("its place is in the program", (await cellsOf(page, "#places tr"))[0][4], new RegExp(`^\\S+ < ${waits[0].function} < `));
	expect("how many tasks wait there", Math.abs((await cellsOf(page, "#places tr"))[0][2] - waits[0].mean_tasks) < 0.1, true);
	expect("scans among the longest waits, or the causes", await cellsOf(page, "#longest tr, #causes tr"), []);
	await page.selectOption("#threads", { index: 1 });
	expect("the threads keep their causes", (await cellsOf(page, "#causes tr"))[0][0], `${((100 * causes[0].ns) / total).toFixed(1)}%`);

	page = await open("run.html#tab=threads");
	await page.mouse.click(...(await onTrack(page, "goroutine main (parked)", 0.5)));
	expect("a point on their track", await textOf(page, "#subject h2"), /^Sleep, .* of parked tasks' time$/);
	await page.locator("#labels .process", { hasNotText: "Parked tasks" }).click();
	expect("the process's heading picks its threads", await textOf(page, "#selection"), /in these threads/);

	page = await open("run.svg");
	expect("svg: the tasks' half", await shapePercentWide(page, ".parked tasks."), 50);
	page.once("dialog", (dialog) => dialog.accept("runtime.gopark"));
	await page.click("#search");
	expect("svg: a search", await textOf(page, "#matched"), /^Matched (100|9\d)\.\d% of \[parked tasks\], 0\.\d% of \[threads\]$/);
});

expect("console errors", errors, []);
