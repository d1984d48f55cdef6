// SPDX-License-Identifier: GPL-2.0-or-later
// load_time.js FILE prints milliseconds: until the page is drawn; the CPU time of all the browser's
// processes for that, which other work on the machine moves far less; until a search is answered.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { browserCpuMs, inBrowser, painted } from "./browser.js";

const { errors } = await inBrowser(async (open) => {
	// Another file first, so that the browser's own start is over.
	const page = await open(process.argv[1]);

	await page.waitForTimeout(3000);

	const before = await browserCpuMs(page);

	await page.goto(pathToFileURL(resolve(process.argv[2])).href);

	const drawn = await painted(page);
	const cpu = (await browserCpuMs(page)) - before;

	await page.fill("#search", "main");
	await page.getByText("Matched").waitFor();
	console.log(drawn.toFixed(0), cpu.toFixed(0), ((await painted(page)) - drawn).toFixed(0));
});

if (errors.length) throw new Error(errors.join("\n"));
