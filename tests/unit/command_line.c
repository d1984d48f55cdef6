// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "recording/command_line.h"

Test(command_line, format_1_shows_no_more_than_today)
{
	static const char *const cases[][2] = {
		{ "hrsample record -p 184 -d 1 --mode wall",
		  "hrsample record -p 184 -d 1 --mode wall" },
		{ "hrsample record -F997 --thread 'a *' -ag -- /opt/app --password=X",
		  "hrsample record -F997 --thread 'a *' -ag -- app ..." },
		{ "hrsample record --no-jitter app -p X", "hrsample record --no-jitter app ..." },
		{ "hrsample record --mode=wall app X", "hrsample record --mode=wall app ..." },
		{ "hrsample record -- python3.11 -u /srv/job.py X",
		  "hrsample record -- python3.11 job.py ..." },
		{ "hrsample record -- python3 -m http.server",
		  "hrsample record -- python3 http.server ..." },
		{ "hrsample record -- java -Dkey=X -jar app.jar",
		  "hrsample record -- java app.jar ..." },
		{ "hrsample record -- ruby bin/rails", "hrsample record -- ruby rails" },
		{ "hrsample record -- node --token X app.js", "hrsample record -- node ..." },
		{ "hrsample record -- sh -ec X", "hrsample record -- sh ..." },
		{ "hrsample record -- env KEY=X app", "hrsample record -- env ..." },
		{ "hrsample record -a --on-output 'curl -u me:X'",
		  "hrsample record -a --on-output curl ..." },
		{ "hrsample record --on-output 'curl -H 'Key: X' X' -a",
		  "hrsample record --on-output curl ... ..." },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *shortened = command_line_shorten(cases[i][0]);

		cr_expect_str_eq(shortened, cases[i][1], "%s gave %s", cases[i][0], shortened);
		free(shortened);
	}
}

Test(command_line, a_title_holds_no_argument)
{
	static const char *const cases[][2] = {
		{ "/usr/bin/python3\n-u\n/srv/job.py\n--key=X", "python3 job.py" },
		{ "/opt/app\nX", "app" },
		{ "sh\n-c\nX", "sh" },
		{ "postgres: 15/main: web shop [local] idle\n\n",
		  "postgres: 15/main: web shop [local] idle" },
		{ "nginx: master process /usr/sbin/nginx -g X", "nginx: master process" },
		{ "sshd: me@pts/0", "sshd:" },
		{ "worker: me:X@db jobs", "worker:" },
		{ "worker: redis://X: jobs", "worker:" },
		{ "KEY=X: worker", "" },
		{ "/opt/app --key X", "app" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *line = xstrdup(cases[i][0]), *title;
		size_t size = strlen(line);

		for (size_t at = 0; at < size; at++)
			line[at] = line[at] == '\n' ? '\0' : line[at];
		title = command_line_title(line, size, false);
		cr_expect_str_eq(title ?: "", cases[i][1]);
		free(title);
		free(line);
	}
}
