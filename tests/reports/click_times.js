// SPDX-License-Identifier: GPL-2.0-or-later
// click_times.js PAGE [SPEEDSCOPE-FILE] prints results for the bench: how long the page takes to be
// drawn and to answer each kind of click, and how long speedscope takes to open the same samples.
import { fileURLToPath } from "node:url";
import { browserCpuMs, inBrowser, painted, urlOf } from "./browser.js";
import { drag } from "./page_parts.js";

const PEER_PATIENCE_MS = 90000;
const viewer = fileURLToPath(new URL("node_modules/speedscope/dist/release/index.html", import.meta.url));
const result = (label, value, target = "") => console.log([label, value.toFixed(4), target].join("\t"));

const CLICKS = {
	"a box": (page) => page.locator("#boxes div").nth(3).click(),
	"a function": (page) => page.locator("#rows button").nth(6).click(),
	Reset: (page) => page.click("#reset"),
	Invert: (page) => page.click("#invert"),
	"Invert again": (page) => page.click("#invert"),
	"My code": (page) => page.click("#mine"),
	"My code again": (page) => page.click("#mine"),
	"a range": (page) => drag(page, 0.05, 0.95),
	Threads: (page) => page.click("#threads-tab"),
	"a wait on a track": (page) => page.mouse.click(700, 400),
	"Zoom in": (page) => page.click("#nearer"),
	"Zoom out": (page) => page.click("#further"),
	Waits: (page) => page.click("#waits-tab"),
	"My code, in Waits": (page) => page.click("#mine"),
};

/** From the release of the button until the frame after it has been drawn. */
async function answerMs(page, click) {
	await page.evaluate(() => {
		globalThis.answered = new Promise((done) =>
			addEventListener("pointerup", ({ timeStamp }) => requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp))), { once: true, capture: true }),
		);
	});
	await click(page);
	return page.evaluate(() => globalThis.answered);
}

const { errors } = await inBrowser(async (open) => {
	// Another file first, so that the browser's own start is over.
	const page = await open(process.argv[1]);
	const session = await page.context().newCDPSession(page);
	// Other work on the machine moves this far less than it does the clock.
	const cpuMs = async () => 1000 * (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime").value;
	let slowest = 0;
	let costliest = 0;

	await page.waitForTimeout(2000);

	const idleMs = await browserCpuMs(page);

	await open(process.argv[2]);
	await page.locator("#boxes div").first().waitFor();

	const drawn = await painted(page);

	result("drawn, ms", drawn, "at most 3000");
	result("the browser's CPU time for that, ms", (await browserCpuMs(page)) - idleMs);
	await session.send("Performance.enable");
	for (const [name, click] of Object.entries(CLICKS)) {
		const cpuBefore = await cpuMs();
		const ms = await answerMs(page, click);

		result(`a click on ${name}, ms`, ms);
		slowest = Math.max(slowest, ms);
		costliest = Math.max(costliest, (await cpuMs()) - cpuBefore);
	}
	result("the slowest click, ms", slowest, "at most 200");
	result("the most CPU time that a click took in the page's thread, ms", costliest);
	if (!process.argv[3]) return;
	await open(viewer);

	const before = await painted(page);

	await page.setInputFiles("input[type=file]", fileURLToPath(urlOf(process.argv[3])));

	const isDrawn = await page.getByText("Sandwich").waitFor({ timeout: PEER_PATIENCE_MS }).then(() => true, () => false);

	if (!isDrawn) return result("speedscope: not yet drawn after, ms", PEER_PATIENCE_MS);

	const peer = (await painted(page)) - before;

	result("speedscope: drawn, ms", peer);
	result("drawn, hrsample / speedscope", drawn / peer);
});

if (errors.length) throw new Error(errors.join("\n"));
