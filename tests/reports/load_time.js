// SPDX-License-Identifier: GPL-2.0-or-later
// load_time.js FILE: milliseconds until the page is drawn, and until it has answered a search.
import { inBrowser } from "./browser.js";

const painted = (page) =>
	page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))));

const { errors } = await inBrowser(async (open) => {
	const page = await open(process.argv[2]);

	await page.waitForSelector("#rows tr");

	const drawn = await painted(page);

	await page.fill("#search", "main");
	await page.getByText("Matched").waitFor();
	console.log(drawn.toFixed(0), ((await painted(page)) - drawn).toFixed(0));
});

if (errors.length) throw new Error(errors.join("\n"));
