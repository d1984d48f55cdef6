// SPDX-License-Identifier: GPL-2.0-or-later
// The page's views beyond the flame graph, each against the terminal or the script of its recording.
import { execFileSync } from "node:child_process";
import { expect, textShares } from "./browser.js";
import { box, cellsOf, drag, inSight, nameIn, onTrack, percentWide, press, tableOf, textOf, travel } from "./page_parts.js";

const jsonOf = (...words) => JSON.parse(execFileSync("hrsample", [...words, "-f", "json"], { encoding: "utf8" }));

async function aFunction(open) {
	let page = await open("server.html");

	await nameIn(page, "#rows", "parse").click();
	expect("callers", await cellsOf(page, "#callers tr"), [["90.9%", "4.00 s", "serve"], ["9.1%", "400.0 ms", "main"]]);
	expect("callees", await cellsOf(page, "#callees tr"), [["68.2%", "3.00 s", "next_token"]]);
	expect("lines, without source", await cellsOf(page, ".lines tbody tr"), [["68.2%", "3.00 s", "", "5", ""], ["31.8%", "1.40 s", "31.8%", "9", ""]]);
	expect("no word of holding source", await inSight(page, "#holds"), []);
	await nameIn(page, "#callers", "serve").click();
	await nameIn(page, "#callees", "walk").click();
	expect("a recursive line counts once", (await cellsOf(page, ".lines tbody tr")).map(([share]) => share), ["100.0%", "100.0%"]);

	page = await open("source.html#function=parse&mine=0");
	expect("lines with their source", (await cellsOf(page, ".lines tbody tr"))[7], ["31.8%", "1.40 s", "31.8%", "9", "line 9 </script>"]);
	expect("the page says that it holds source", await inSight(page, "#holds"), ["This page holds source code, from 1 file"]);

	page = await open("server.html", { viewport: { width: 600, height: 700 } });
	await nameIn(page, "#rows", "parse").click();
	expect("in a narrow window it comes into view", await inSight(page, "#subject h2"), ["parse"]);
	await page.close();
}

async function ownCode(open) {
	let page = await open("source.html");

	expect("--mine opens with the switch on", await tableOf(page), textShares("server.data", "--mine", "parse.c", "--mine", "main.c"));
	await page.click("#mine");
	expect("switched off", await tableOf(page), textShares("server.data"));
	page = await open("waits.html");
	await press(page, "m");
	expect("without --mine, the program and its scripts", await tableOf(page), textShares("waits.data", "--mine", "/opt/app"));
	expect("a wait is its caller's", (await tableOf(page)).save, ["50.0", "50.0"]);
	await nameIn(page, "#rows", "save").click();
	expect("in the function's view too", await textOf(page, "#subject"), /Itself: 50.0% of all, 2.00 s, all of it waiting/);
	await page.click("#waits-tab");
	expect(
		"and its place is the terminal's",
		(await cellsOf(page, "#places tr")).map((cells) => cells[4]),
		jsonOf("report", "waits.data", "--mine", "/opt/app").waits.map(({ where }) => where),
	);
}

async function pools(open) {
	const page = await open("pool.html");

	expect("numbered threads share a box", await inSight(page, "#boxes .thread"), ["all", "pool-*", "io2"]);
	expect("which has their time", await percentWide(page, "work"), 60);
}

async function threadsOverTime(open) {
	let page = await open("server.html#tab=threads");

	expect("tracks by process", await inSight(page, "#labels button"), ["server, process 100", "server (100)", "worker (101)", "helper, process 200", "helper (201)"]);
	for (let i = 0; i < 2; i++) await drag(page, 0.5, 0.55, "#canvas");
	expect("zoomed by dragging", await textOf(page, "#selection"), /^From 3.15 s to 3.165 s/);
	await page.mouse.click(...(await onTrack(page, "worker (101)", 0.1)));
	await press(page, "ArrowRight");
	expect("single samples", await textOf(page, "#picked"), /^worker \(101\) at 3.152 s: running, a sample of 1.0 ms/);

	page = await open("waits.html#tab=threads");

	const places = await Promise.all([0.1, 0.5, 0.82].map((part) => onTrack(page, "request (101)", part)));
	const drawn = await page.evaluate((points) => {
		const canvas = document.querySelector("#canvas");
		const { left, top } = canvas.getBoundingClientRect();

		return points.map(([x, y]) => `rgb(${canvas.getContext("2d").getImageData(x - left, y - top + 12, 1, 1).data.slice(0, 3).join(", ")})`);
	}, places);
	const keyed = await page.$$eval("#states li", (items) => Object.fromEntries(items.map((item) => [getComputedStyle(item, "::before").backgroundColor, item.textContent])));

	expect("coloured by state, as the key says", drawn.map((colour) => keyed[colour]), ["running", "io wait", "lock wait"]);
	await page.mouse.click(...places[1]);
	expect("a wait's length", await textOf(page, "#subject h2"), "I/O wait, 2.00 s");
	expect("its stack", await inSight(page, "#stack button"), ["[io wait]", "schedule", "vfs_fsync", "__syscall", "fsync", "save", "handle", "start_thread"]);
}

async function waits(open) {
	const page = await open("waits.html");

	expect("running and waiting columns", (await cellsOf(page, "#rows tr")).find((cells) => cells[4] === "render").slice(2, 4), ["1.00 s", "190.0 ms"]);
	await page.click("#waits-tab");
	expect(
		"waits by place are the terminal's",
		(await cellsOf(page, "#places tr")).map(([share, , threads, state, where]) => [Math.round(parseFloat(share)), Number(threads), state, where]),
		jsonOf("report", "waits.data").waits.map(({ total, threads, state, where }) => [Math.round(total.percent), threads, state, where]),
	);
	expect(
		"and so are the longest",
		(await cellsOf(page, "#longest tr")).map(([length, start]) => [parseFloat(length) * (length.endsWith("ms") ? 1e6 : 1e9), Math.round(parseFloat(start) * 1e9)]),
		jsonOf("report", "waits.data", "--longest", "10").longest.map(({ ns, start_ns: start }) => [ns, start]),
	);
	await page.locator("#longest tr", { hasText: "600.0 ms" }).locator("button").click();
	expect("one leads to its track", [await textOf(page, "#subject h2"), (await textOf(page, "#selection")).split(":")[0]], ["Lock wait, 600.0 ms", "From 2.85 s to 3.75 s"]);
}

async function causes(open) {
	const told = jsonOf("report", "holders.data").causes.map(({ ns, cause }) => [`${(ns / 1e6).toFixed(1)} ms`, cause.text]);
	const rowsOf = (page) => page.$$eval("#causes tr", (rows) => rows.map(({ cells }) => [cells[1].textContent, cells[4].lastChild.textContent]));
	let page = await open("followed.html#tab=waits");

	expect("with --causes, waits by cause are the terminal's", await rowsOf(page), told);
	expect("and a wait that it divides is listed once", (await cellsOf(page, "#longest tr")).map(([length]) => length), ["600.0 ms", "400.0 ms", "100.0 ms"]);
	page = await open("holders.html#tab=waits");
	expect("waits by cause are the terminal's", [told.length > 3, await rowsOf(page)], [true, told]);
	expect("the longest, with its object and cause", (await cellsOf(page, "#longest tr"))[1].slice(5), ["table_lock", "hog (101)"]);
	await page.locator("#longest button").first().click();
	expect("a wait's object", await textOf(page, "#object"), "On pipe");
	expect("its cause, at the middle of its longest stretch", await textOf(page, "#holders"), "100.0%middle (102): running in render");
	await nameIn(page, "#holders", "middle (102)").click();
	expect("which leads to the holder's track at that moment", await textOf(page, "#picked"), /^middle \(102\) at 0.55 s: running/);
	await page.mouse.click(...(await onTrack(page, "middle (102)", 0.1)));
	expect("a lock's holder", await textOf(page, "#holders"), "100.0%hog (101): running in crunch");
}

async function inTheAddress(open) {
	const look = (page) =>
		page.evaluate(() => [
			...["#selection", "#matched", "#rows", "#boxes", "#subject"].map((id) => document.querySelector(id).textContent),
			...["#threads", "#search"].map((id) => document.querySelector(id).value),
			document.querySelector("#invert").ariaPressed,
		]);
	const page = await open("server.html");
	const steps = [
		() => page.selectOption("#threads", { label: "server (TID 100)" }),
		() => drag(page, 0.25, 0.75),
		() => page.click("#invert"),
		() => box(page, "next_token").click(),
		() => press(page, "/", "p", "a", "r"),
		() => nameIn(page, "#rows", "parse").click(),
	];
	const looks = [await look(page)];
	const again = [];

	for (const step of steps) {
		await step();
		looks.push(await look(page));
	}
	expect("each step gives another view", new Set(looks.map(String)).size, steps.length + 1);
	expect("a new tab", await look(await open(`server.html${await page.evaluate(() => location.hash)}`, {})), looks.at(-1));
	await page.bringToFront();
	await page.reload();
	expect("reload", await look(page), looks.at(-1));
	for (let left = steps.length; left; left--) {
		await travel(page, -1);
		again.unshift(await look(page));
	}
	expect("Back, step by step", again, looks.slice(0, -1));
	await travel(page, 4);
	expect("Forward", await look(page), looks[4]);
	expect("an address that makes no sense", await look(await open("server.html#tab=x&thread=y&time=9_z&zoom=7-3.q_&function=%25&event=1e9")), looks[0]);
}

async function aDiff(open) {
	const flagged = (page) => page.$$eval("#rows tr", (rows) => rows.flatMap(({ cells }) => [0, 1].flatMap((i) => (/grew|shrank/.test(cells[i].className) ? [`${cells[4].textContent} ${i}`] : []))).sort());
	const significant = (...options) =>
		jsonOf("diff", "server.data", "other.data", ...options).rows.flatMap(({ name, self, total }) => [self, total].flatMap((change, i) => (change.significant ? [`${name} ${i}`] : []))).sort();
	let page = await open("shares.html");

	expect("diff of shares: the changes that are real", await flagged(page), significant("--normalize"));
	page = await open("diff.html");
	expect("diff: the changes that are real", await flagged(page), significant("--per", "run"));
	expect("the largest leads", (await cellsOf(page, "#rows tr"))[0].slice(0, 5), ["+1.50 s", "+1.50 s", "1.50 s", "3.00 s", "walk"]);
	expect("its boxes", await Promise.all(["walk", "write", "parse"].map((name) => box(page, name).getAttribute("class"))), ["grew", "shrank", "same"]);
	await nameIn(page, "#rows", "serve").click();
	expect("its callees", (await cellsOf(page, "#callees tr")).at(-1), ["500.0 ms", "100.0 ms", "-400.0 ms", "write"]);
	await page.fill("#search", "tcp_");
	expect("its search", await textOf(page, "#matched"), "Matched 500.0 ms in A, 100.0 ms in B: -400.0 ms");
}

async function mergedSamples(open) {
	const page = await open("long.html#time=100_2000");

	expect("past two million samples, it says that they are merged", await textOf(page, "#selection"), /1900.00 s in these threads. Samples are merged in steps of 5.00 s/);
	expect("and a range of whole steps is exact", await tableOf(page), textShares("long.data", "--time", "100,2000"));
}

export const VIEWS = [mergedSamples, aFunction, ownCode, pools, threadsOverTime, waits, causes, inTheAddress, aDiff];
