// SPDX-License-Identifier: GPL-2.0-or-later
// firefox.js FORMAT:RECORDING...: the Firefox Profiler opens each export, and lists one thread's functions.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, textShares } from "./browser.js";

const program = fileURLToPath(new URL("node_modules/.bin/profiler-cli", import.meta.url));
const env = { ...process.env, PROFILER_CLI_SESSION_DIR: mkdtempSync(`${tmpdir()}/profiler-`) };
const run = async (file, ...words) => (await promisify(execFile)(file, words, { env, maxBuffer: 1 << 28 })).stdout;
const asPrintf = (percent) => (percent % 1 === 0.25 ? percent - 0.05 : percent).toFixed(1);
let lookups = 0;

// It would otherwise ask Mozilla's server for names.
const symbolServer = createServer((_, response) => {
	lookups++;
	response.writeHead(404).end();
}).listen(0, "127.0.0.1");

// On a busy machine its daemon needs more than the half second that `load` waits for it.
async function listFunctions(file, session) {
	const server = `http://127.0.0.1:${symbolServer.address().port}`;

	await run(program, "load", file, "--session", session, "--symbol-server", server).catch((error) => {
		if (!error.stderr.includes("did not become ready")) throw error;
	});
	for (const deadline = Date.now() + 60000; ; await setTimeout(200)) {
		try {
			return JSON.parse(await run(program, "thread", "functions", "--session", session, "--thread", "t-0", "--limit", "0", "--json")).functions;
		} catch (error) {
			if (Date.now() > deadline) throw error;
		}
	}
}

await once(symbolServer, "listening");
for (const [format, recording] of process.argv.slice(2).map((word) => word.split(":"))) {
	const [{ tid }] = JSON.parse(await run("hrsample", "info", "--json", recording)).threads;
	const session = `${format}-${recording.split(".")[0]}`;
	const wanted = textShares(recording, "--tid", String(tid));

	await run("hrsample", "report", recording, "--tid", String(tid), "-f", format, "-o", "export");
	try {
		const functions = await listFunctions("export", session);
		const all = functions.reduce((sum, row) => sum + row.selfSamples, 0);
		const shares = functions.map((row) => [row.selfSamples, row.totalSamples].map((part) => asPrintf((100 * part) / all)));

		// perf-script has no escapes, so hostile names change; their shares tell them apart.
		if (format === "firefox")
			expect(`${recording} as ${format}`, Object.fromEntries(functions.map((row, i) => [row.name, shares[i]])), wanted);
		else expect(`${recording} as ${format}`, shares.sort(), Object.values(wanted).sort());
	} finally {
		await run(program, "stop", session);
	}
}
symbolServer.close();
rmSync(env.PROFILER_CLI_SESSION_DIR, { recursive: true });
expect("requests for names", lookups, 0);
