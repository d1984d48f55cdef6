// SPDX-License-Identifier: GPL-2.0-or-later
// speedscope.js RECORDING...: speedscope opens each one's export, and shows the busiest thread.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, inBrowser, textShares } from "./browser.js";

const viewer = fileURLToPath(new URL("node_modules/speedscope/dist/release/index.html", import.meta.url));

const { errors } = await inBrowser(async (open) => {
	for (const recording of process.argv.slice(2)) {
		const [{ tid }] = JSON.parse(execFileSync("hrsample", ["info", "--json", recording], { encoding: "utf8" })).threads;
		const wanted = textShares(recording, "--tid", String(tid));
		const page = await open(viewer, { viewport: { width: 900, height: 700 } });

		execFileSync("hrsample", ["report", recording, "-o", "out.speedscope.json"]);
		await page.setInputFiles("input[type=file]", "out.speedscope.json");
		await page.getByText("Sandwich").click();
		await page.getByText("%)").first().waitFor();

		const rows = await page.$$eval("tr:has(td):visible", (all) => all.map(({ cells }) => Array.from(cells, (cell) => cell.textContent)));
		// It rounds shares of 10% and more to whole numbers.
		const near = (cell, share) => Math.abs(Number(cell.match(/\([<>]?([\d.]+)%/)[1]) - share) <= (share < 10 ? 0.1 : 0.55);
		const wrong = rows.filter(([total, self, name]) => !wanted[name] || !near(self, wanted[name][0]) || !near(total, wanted[name][1]));

		expect(`${recording}: functions in speedscope`, rows.length, Object.keys(wanted).length);
		expect(`${recording}: those whose shares differ from the text report's`, wrong, []);
		await page.close();
	}
});

expect("console errors", errors, []);
