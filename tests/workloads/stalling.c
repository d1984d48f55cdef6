// SPDX-License-Identifier: GPL-2.0-or-later
/* A service whose request thread stalls for 300 ms on a lock, at each of the times given. */
#include "workload.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

/* As a service's own log would have it. */
static void log_time(const char *what, int64_t ns)
{
	time_t seconds = ns / SECOND;
	char text[32];
	struct tm parts;

	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	dprintf(STDOUT_FILENO, "%s %s.%06dZ\n", what, text, (int)(ns % SECOND / US));
}

static FRAME void look_up(void)
{
	pthread_mutex_lock(&table_lock);
	spin(50 * US);
	pthread_mutex_unlock(&table_lock);
}

static FRAME void *serve(void *unused)
{
	name_thread("request");
	for (;;) {
		int64_t start = read_clock(CLOCK_REALTIME), end;

		look_up();
		end = read_clock(CLOCK_REALTIME);
		if (end - start > 100 * MS) {
			log_time("slow_from", start);
			log_time("slow_to", end);
			tell("stall_ns", end - start);
		}
		nap(20 * MS);
	}
	return unused;
}

static FRAME void compact_table(void)
{
	pthread_mutex_lock(&table_lock);
	burn(310 * MS);
	pthread_mutex_unlock(&table_lock);
}

int main(int argc, char **argv)
{
	int64_t start = wall_ns();

	need_arguments(argc, 1, "[SECOND-OF-A-STALL...] SECONDS");
	start_thread(serve, NULL);
	name_thread("janitor");
	for (int i = 1; i < argc; i++) {
		nap(start + amount(argv[i], SECOND) - wall_ns());
		if (i < argc - 1)
			compact_table();
	}
	return 0;
}
