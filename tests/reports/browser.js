// SPDX-License-Identifier: GPL-2.0-or-later
// What the tests in a browser share. They run in a case's folder, and add to its file of checks.
import { execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { chromium } from "playwright-core";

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

/** Gives `run` a function that opens a file. A page must log no error and ask for nothing else. */
export async function inBrowser(run) {
	const browser = await chromium.launch({
		executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
		args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND", "--enable-unsafe-swiftshader"],
	});
	const errors = [];
	const requests = [];

	try {
		await run(async (path, options = {}) => {
			const page = await browser.newPage({ viewport: { width: 1240, height: 900 }, offline: true, ...options });
			const url = pathToFileURL(resolve(path)).href;

			page.setDefaultTimeout(90000);
			page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
			page.on("pageerror", (error) => errors.push(error.message));
			page.on("request", (request) => request.url() !== url && requests.push(request.url()));
			await page.goto(url);
			return page;
		});
	} finally {
		await browser.close();
	}
	return { errors, requests };
}
