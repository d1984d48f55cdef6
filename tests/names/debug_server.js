// SPDX-License-Identifier: GPL-2.0-or-later
// debug_server.js PORT [FILE]: a debuginfod server for the loopback address alone, which Debian's
// cannot be told to be. It answers each request for a debug file with FILE, or never.
'use strict';

const [port, file] = process.argv.slice(2);

require('http').createServer((request, response) => {
	if (!/^\/buildid\/[0-9a-f]+\/debuginfo$/.test(request.url ?? ''))
		response.writeHead(404).end();
	else if (file)
		response.end(require('fs').readFileSync(file));
}).listen(Number(port), '127.0.0.1', () => console.log('listening'));
