// SPDX-License-Identifier: GPL-2.0-or-later
// What the tests in a browser share. They run in a case's folder, and add to its file of checks.
import { execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import playwright from "playwright-core";

export function expect(label, value, wanted) {
	const good = wanted instanceof RegExp ? wanted.test(value) : isDeepStrictEqual(value, wanted);
	const want = good ? "" : ` (want ${wanted instanceof RegExp ? wanted : JSON.stringify(wanted)})`;

	appendFileSync("checks", `${good ? "pass" : "FAIL"} ${label}: ${JSON.stringify(value)?.slice(0, good ? 160 : 900)}${want}\n`);
}

/** The text report's table: for each function, its self and total share as they are printed. */
export function textShares(recording, ...options) {
	const text = execFileSync("hrsample", ["report", recording, "--limit", "0", ...options], {
		encoding: "utf8",
		env: { ...process.env, COLUMNS: "" },
	});
	const rows = text.matchAll(/^ *([\d.]+)% +[\d.]+ +([\d.]+)% +[\d.]+ +(?:-|[\d.]+ [mu]?s) {2}(.*?)(?: {2}.*)?$/gm);
	const shares = Object.fromEntries(Array.from(rows, ([, self, total, name]) => [name, [self, total]]));

	if (!Object.keys(shares).length) throw new Error(`no table in: ${text}`);
	return shares;
}

const programOf = (setting, name) => process.env[setting] ?? execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

const LAUNCHERS = {
	chromium: () =>
		playwright.chromium.launch({
			executablePath: programOf("CHROMIUM", "chromium"),
			args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND", "--enable-unsafe-swiftshader"],
		}),
	// Playwright's own Firefox is a patched one. This driver speaks WebDriver BiDi to the ordinary one.
	firefox: () =>
		playwright._bidiFirefox.launch({
			channel: "moz-firefox",
			executablePath: programOf("FIREFOX", "firefox-esr"),
			firefoxUserPrefs: { "network.dns.disabled": true, "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false },
		}),
};

/** The page's clock, once its next frame has been drawn. */
export const painted = (page) =>
	page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))));

/** The CPU time of all of Chromium's processes so far. */
export async function browserCpuMs(page) {
	const session = await page.context().browser().newBrowserCDPSession();
	const { processInfo } = await session.send("SystemInfo.getProcessInfo");

	await session.detach();
	return processInfo.reduce((sum, { cpuTime }) => sum + 1000 * cpuTime, 0);
}

export const urlOf = (path) => path.replace(/^[^#]*/, (file) => pathToFileURL(resolve(file)).href);

/**
 * Gives `run` a function that opens a file, in a tab of its own if it is given options. A page must
 * log no error and ask for nothing else.
 */
export async function inBrowser(run, name = "chromium") {
	const browser = await LAUNCHERS[name]();
	const opened = new Set();
	const errors = [];
	const requests = [];
	const newTab = async (options) => {
		const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, offline: name === "chromium", ...options });

		page.setDefaultTimeout(90000);
		page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
		page.on("pageerror", (error) => errors.push(error.message));
		page.on("request", (request) => opened.has(request.url().split("#")[0]) || request.url().startsWith("data:") || requests.push(request.url()));
		return page;
	};
	let shared;

	try {
		await run(async (path, options) => {
			const page = options ? await newTab(options) : (shared ??= await newTab());
			const url = urlOf(path);

			opened.add(url.split("#")[0]);
			// Going to the file that is open would only change the fragment.
			if (page.url().split("#")[0] === url.split("#")[0]) await page.goto("about:blank");
			await page.goto(url);
			return page;
		});
	} finally {
		await browser.close();
	}
	return { errors, requests };
}
