// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * compose FILE cpu|wall|offcpu HZ [HOST START-SECONDS [LABEL...]] < SCRIPT writes a recording whose
 * profile is known exactly. Each host has a build of its own. $TARGET replaces the target's name.
 *
 * A line is TID|THREAD|STATE|PERIODS|FRAME|FRAME..., and goes on where its thread's last one ended.
 * STATE is running, runnable, io, lock, sleep or stopped, with any of ,gc ,truncated[=CUT]
 * ,irq ,by=TID ,missed ,on=OBJECT. With ,unsampled the time is in the account alone, as in format 1.
 * FRAME is NAME[@FILE@LINE], with + before each inlined call. Before it, k: puts it in the kernel,
 * c: in libc and p: in a Python file. ? is a frame without a name, and ?HEX one whose function
 * begins there. %XX is any byte.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/string_table.h"
#include "recording/writer.h"

enum {
	PROGRAM,
	KERNEL,
	LIBC,
	PYTHON,
	STRIPPED
};

static struct sink *sink;
static struct account account;
static struct string_table frames;
static struct map thread_of, clock_of;

static u64 number(const char *text)
{
	return text ? strtoull(text, NULL, 10) : 0;
}

static char *unescape(char *text)
{
	char *to = text;

	for (const char *at = text; at && *at; to++) {
		bool escaped = *at == '%';

		*to = (char)(escaped ? strtol((char[]){ at[1], at[2], 0 }, NULL, 16) : *at);
		at += escaped ? 3 : 1;
	}
	if (to)
		*to = 0;
	return text;
}

static u32 add_source_file(const char *text)
{
	char *path = xasprintf("%.*s", (int)strcspn(text, "@"), text);
	u32 dso = sink_add_dso(sink, &(struct dso){ .kind = DSO_INTERPRETED, .path = path });

	free(path);
	return dso;
}

static u32 frame_of(char *text)
{
	size_t known = frames.strings.count;
	u32 frame = string_table_add(&frames, text), count = 0, dso = PROGRAM;
	struct location locations[8];

	if (frame < known)
		return frame;
	if (*text == '?') {
		sink_add_frame(sink, STRIPPED, 0x1000 + frame);
		if (text[1])
			sink_name_frame(sink, frame,
					&(struct location){ .start = strtoull(text + 1, NULL, 16) },
					1);
		return frame;
	}
	if (*text && text[1] == ':') {
		dso = *text == 'k' ? KERNEL : *text == 'c' ? LIBC : PYTHON;
		text += 2;
	}
	/* An interpreter's DSO is its source file. */
	if (dso == PYTHON && strstr(text, "@/"))
		dso = add_source_file(strstr(text, "@/") + 1);
	sink_add_frame(sink, dso, 0x1000 + frame);
	for (char *part; count < ARRAY_SIZE(locations) && (part = strsep(&text, "+")); count++) {
		locations[count] = (struct location){ .name = unescape(strsep(&part, "@")) };
		locations[count].file = unescape(strsep(&part, "@"));
		locations[count].line = number(part);
	}
	sink_name_frame(sink, frame, locations, count);
	return frame;
}

static void set_state(struct sample *sample, const char *text)
{
	static const char *const names[] = {
		"running", "runnable", "io", "lock", "sleep", "stopped"
	};
	const char *waker = strstr(text, ",by=");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strncmp(text, names[i], strlen(names[i])))
			sample->state = i;
	}
	sample->flags = (strstr(text, ",gc") ? SAMPLE_GARBAGE_COLLECTION : 0) |
			(strstr(text, ",truncated") ? SAMPLE_TRUNCATED : 0);
	sample->flags |= strstr(text, ",missed") ? SAMPLE_MISSED : 0;
	if (strstr(text, ",truncated="))
		sample->flags |= number(strstr(text, ",truncated=") + 11) << SAMPLE_CUT_SHIFT;
	if (strstr(text, ",on=")) {
		const char *name = strstr(text, ",on=") + 4;

		sample->object =
			1 + sink_add_object(sink, &(struct wait_object){
							  OBJECT_FILE,
							  hash_bytes(name, strlen(name)), name });
	}
	if (waker)
		sample->waker = WAKER_THREAD + map_get(&thread_of, number(waker + 4)) - 1;
	else if (strstr(text, ",irq"))
		sample->waker = WAKER_INTERRUPT;
}

static void add_samples(struct sample sample, u32 tid, u64 periods, u64 period_ns)
{
	bool runs = sample.state == STATE_RUNNING;
	u64 count = runs ? periods : 1, *counters = account.count;

	sample.time_ns = map_get(&clock_of, tid);
	sample.weight_ns = runs ? period_ns : periods * period_ns;
	sample.duration_ns = runs ? 0 : sample.weight_ns;
	for (u64 i = 0; i < count; i++, sample.time_ns += sample.weight_ns)
		sink_add_sample(sink, &sample, NULL);
	map_set(&clock_of, tid, sample.time_ns);
	counters[COUNT_ELAPSED_NS] = max_u64(counters[COUNT_ELAPSED_NS], sample.time_ns);
	counters[runs ? COUNT_RUNNING_SAMPLES : COUNT_WAIT_SAMPLES] += count;
	counters[runs ? COUNT_RUNNING_NS : COUNT_WAIT_NS] += periods * period_ns;
	counters[COUNT_CPU_NS] += runs ? periods * period_ns : 0;
	counters[sample.flags & SAMPLE_TRUNCATED ? COUNT_TRUNCATED : COUNT_COMPLETE] += count;
	counters[COUNT_PATH_WALK] += count;
}

static void add_line(char *line, u64 period_ns)
{
	static struct stack_trail trail;
	u32 tid = number(strsep(&line, "|")), stack[256], depth = 0;
	const char *name = unescape(strsep(&line, "|")), *state = strsep(&line, "|");
	u64 periods = number(strsep(&line, "|"));
	struct sample sample = { .cpu = tid % 2 };

	if (!periods || !state)
		return;
	if (strstr(state, ",unsampled")) {
		account.count[COUNT_CPU_NS] += periods * period_ns;
		account.count[COUNT_MISSED_NS] += periods * period_ns;
		account.count[COUNT_MISSED_SAMPLES] += periods;
		return;
	}
	if (!map_get(&thread_of, tid))
		map_set(&thread_of, tid,
			1 + sink_add_thread(
				    sink, &(struct thread){ tid / 100 * 100, tid, .name = name }));
	sample.thread = map_get(&thread_of, tid) - 1;
	set_state(&sample, state);
	while (line && depth < ARRAY_SIZE(stack))
		stack[depth++] = frame_of(strsep(&line, "|"));
	sample.stack = sink_intern_stack(sink, &trail, stack, depth);
	add_samples(sample, tid, periods, period_ns);
}

int main(int argc, char **argv)
{
	static struct dso dsos[] = {
		[PROGRAM] = { DSO_FILE,
			      "/opt/app/server",
			      { 0xab, 0xcd, 0xef, 1 },
			      .build_id_size = 4 },
		[KERNEL] = { .kind = DSO_KERNEL, .path = "[kernel]" },
		[LIBC] = { .kind = DSO_FILE, .path = "/lib/libc.so.6" },
		[PYTHON] = { .kind = DSO_INTERPRETED, .path = "/opt/app/views.py" },
		[STRIPPED] = { .kind = DSO_FILE, .path = "/opt/a b/lib;\033<foo> 2.so" },
	};
	struct error err = { "usage: compose FILE MODE HZ < SCRIPT" };
	char *line = NULL;
	size_t size = 0;

	if (argc < 4 || argc > 6 + MAX_LABELS || !number(argv[3]))
		goto failed;

	u64 start_ns = argc > 5 ? number(argv[5]) * NS_PER_SEC : 0;
	struct recording_header header = {
		.mode = *argv[2] == 'c' ? MODE_CPU :
			*argv[2] == 'w' ? MODE_WALL :
					  MODE_OFFCPU,
		.asked_hz = (double)number(argv[3]),
		.period_ns = NS_PER_SEC / number(argv[3]),
		.start_monotonic_ns = NS_PER_SEC + start_ns,
		.start_realtime_ns = 1772334600 * NS_PER_SEC + start_ns, /* 2026-03-01T03:10:00Z */
		.nr_cpus = 2,
		.target = getenv("TARGET") ?: "PID 100 (server)",
		.host = argc > 4 ? argv[4] : "web-1",
	};

	dsos[STRIPPED].build_id_size = 1;
	dsos[STRIPPED].build_id[0] = dsos[PROGRAM].build_id[3] =
		header.host[strlen(header.host) - 1] - '0';
	for (int i = 6; i < argc; i++)
		header.labels[header.nr_labels++] = argv[i];
	sink = writer_create(open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644), &header, &err);
	if (!sink)
		goto failed;
	for (size_t i = 0; i < ARRAY_SIZE(dsos); i++)
		sink_add_dso(sink, &dsos[i]);
	sink_hint_dso(sink, STRIPPED, "install libfoo-dbgsym");
	while (getline(&line, &size, stdin) > 0) {
		line[strcspn(line, "\n")] = 0;
		add_line(line, header.period_ns);
		if (sink_is_full(sink) && sink_flush(sink, &account, &err))
			goto failed;
	}
	if (!sink_finish(sink, &account, &err))
		return 0;
failed:
	notice("%s", err.text);
	return 1;
}
