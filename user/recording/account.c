// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/account.h"

#include <stdarg.h>
#include <string.h>

#include "base/units.h"

#define LINE_WIDTH 100

/* Clauses joined by semicolons, with lines broken between them. */
struct sentence {
	FILE *out;
	size_t column;
};

static PRINTF_LIKE(2, 3) void clause(struct sentence *sentence, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (sentence->column) {
		bool fits = sentence->column + strlen(text) + 3 <= LINE_WIDTH;

		fputs(fits ? "; " : ";\n", sentence->out);
		sentence->column = fits ? sentence->column + 2 : 0;
	}
	fputs(text, sentence->out);
	sentence->column += strlen(text);
}

static void print_samples(struct sentence *sentence, const struct recording_header *header,
			  const u64 *count)
{
	u64 written = count[COUNT_RUNNING_SAMPLES] + count[COUNT_WAIT_SAMPLES];
	u64 taken = count[COUNT_RUNNING_SAMPLES] + count[COUNT_FILTERED_SAMPLES] +
		    count[COUNT_HIDDEN_SAMPLES];
	double hz = count[COUNT_CPU_NS] ? (double)taken * 1e9 / (double)count[COUNT_CPU_NS] : 0;
	const char *samples = written == 1 ? "sample" : "samples";

	if (header->mode == MODE_CPU)
		clause(sentence, "%s %s in %s of CPU time: %s Hz of %s asked",
		       format_count(written).text, samples,
		       format_duration(count[COUNT_CPU_NS]).text, format_rate(hz).text,
		       format_rate(header->asked_hz).text);
	else if (header->mode == MODE_WALL)
		clause(sentence, "%s %s in %s of CPU time (%s Hz of %s asked) and %s of waiting",
		       format_count(written).text, samples,
		       format_duration(count[COUNT_CPU_NS]).text, format_rate(hz).text,
		       format_rate(header->asked_hz).text,
		       format_duration(count[COUNT_WAIT_NS]).text);
	else
		clause(sentence, "%s %s in %s of waiting, at %s Hz", format_count(written).text,
		       samples, format_duration(count[COUNT_WAIT_NS]).text,
		       format_rate(header->asked_hz).text);
}

/* Format 1 does not have their time. */
static void print_left_out(struct sentence *sentence, u64 samples, const char *why, u64 ns)
{
	if (ns)
		clause(sentence, "%s more left out %s (%s)", format_count(samples).text, why,
		       format_duration(ns).text);
	else
		clause(sentence, "%s more left out %s", format_count(samples).text, why);
}

static void print_losses(struct sentence *sentence, const u64 *count)
{
	if (count[COUNT_LOST_SAMPLES])
		clause(sentence, "%s lost (%s)", format_count(count[COUNT_LOST_SAMPLES]).text,
		       format_duration(count[COUNT_LOST_NS]).text);
	else
		clause(sentence, "0 lost");
	if (count[COUNT_MISSED_SAMPLES])
		clause(sentence, "%s missed while the timer could not fire (%s)",
		       format_count(count[COUNT_MISSED_SAMPLES]).text,
		       format_duration(count[COUNT_MISSED_NS]).text);
	if (count[COUNT_UNSEEN_NS])
		clause(sentence, "%s unseen", format_duration(count[COUNT_UNSEEN_NS]).text);
	if (count[COUNT_STRETCHED_SAMPLES])
		clause(sentence, "%s taken at a rate lowered to limit overhead",
		       format_count(count[COUNT_STRETCHED_SAMPLES]).text);
	if (count[COUNT_FILTERED_SAMPLES])
		print_left_out(sentence, count[COUNT_FILTERED_SAMPLES], "by --thread",
			       count[COUNT_FILTERED_NS]);
	if (count[COUNT_HIDDEN_SAMPLES])
		print_left_out(sentence, count[COUNT_HIDDEN_SAMPLES],
			       "as outside this PID namespace", count[COUNT_HIDDEN_NS]);
	if (count[COUNT_THREADS_LEFT_OUT])
		clause(sentence, "%s threads (up to %s) left out because their table was full",
		       format_count(count[COUNT_THREADS_LEFT_OUT]).text,
		       format_duration(count[COUNT_LEFT_OUT_NS]).text);
	if (count[COUNT_MAPPING_EVENTS_LOST])
		clause(sentence, "%s mapping events lost",
		       format_count(count[COUNT_MAPPING_EVENTS_LOST]).text);
}

void account_print(FILE *out, const struct recording_header *header, const struct account *account)
{
	const u64 *count = account->count;
	u64 stacks = count[COUNT_COMPLETE] + count[COUNT_TRUNCATED];
	bool is_by_perf = header->capture && !strcmp(header->capture, "perf");
	struct sentence sentence = { .out = out };

	print_samples(&sentence, header, count);
	if (is_by_perf)
		clause(&sentence, "taken with perf events");
	print_losses(&sentence, count);
	if (stacks) {
		/* Rounded down, so that 100.0% means all. */
		u64 thousandths = count[COUNT_COMPLETE] * 1000 / stacks;

		clause(&sentence, "%.1f%% of stacks complete", (double)thousandths / 10);
	}
	if (count[COUNT_CHECKED])
		clause(&sentence, "%s of %s checked walks differed",
		       format_count(count[COUNT_CHECK_MISMATCHES]).text,
		       format_count(count[COUNT_CHECKED]).text);
	if (count[COUNT_CPU_NS])
		clause(&sentence, "sampling took %s%.1f%% of %s time", is_by_perf ? "about " : "",
		       100.0 * (double)count[COUNT_COST_NS] / (double)count[COUNT_CPU_NS],
		       header->mode == MODE_CPU ? "that" : "the CPU");
	if (count[COUNT_TASK_SAMPLES])
		clause(&sentence, "%s samples of parked tasks",
		       format_count(count[COUNT_TASK_SAMPLES]).text);
	if (count[COUNT_TASKS_TRUNCATED])
		clause(&sentence, "%s of those truncated",
		       format_count(count[COUNT_TASKS_TRUNCATED]).text);
	fputc('.', out);
}

const char *account_why_empty(const struct recording_header *header, const struct account *account)
{
	const u64 *count = account->count;

	if (count[COUNT_RUNNING_SAMPLES] || count[COUNT_WAIT_SAMPLES])
		return NULL;
	if (count[COUNT_LOST_SAMPLES])
		return "no samples: all were lost because the rings were full; lower the rate with -F";
	if (header->thread_filter && *header->thread_filter &&
	    (count[COUNT_FILTERED_SAMPLES] || header->mode != MODE_CPU))
		return "no samples: no thread that was sampled matched --thread; "
		       "record without it, and hrsample info lists the names";
	if (count[COUNT_HIDDEN_SAMPLES])
		return "no samples: all threads that ran are outside this PID namespace; "
		       "record from the host";
	if (count[COUNT_UNSEEN_NS] >= 2 * header->period_ns)
		return "no samples: perf events could see none of the target's time; "
		       "record as root, or with the module";
	if (count[COUNT_ELAPSED_NS] < 2 * header->period_ns)
		return "no samples: the recording ended within its first periods; "
		       "record for longer, or raise the rate with -F";
	if (header->mode == MODE_OFFCPU)
		return "no samples: the target hardly waited; --mode cpu shows where it ran";
	if (header->mode == MODE_WALL)
		return "no samples: no thread of the target existed for long enough; "
		       "check the target, or raise the rate with -F";
	return "no samples: the target was idle or hardly ran; give it work, raise the rate with -F, "
	       "or see where it waits with --mode wall";
}

const char *mode_name(enum mode mode)
{
	return mode == MODE_CPU ? "cpu" : mode == MODE_WALL ? "wall" : "offcpu";
}

const char *mode_time_name(enum mode mode)
{
	return mode == MODE_CPU	 ? "CPU time" :
	       mode == MODE_WALL ? "wall-clock time" :
				   "off-CPU time";
}

const char *counter_name(enum counter counter)
{
	static const char *const names[] = {
		[COUNT_ELAPSED_NS] = "elapsed_ns",
		[COUNT_CPU_NS] = "cpu_ns",
		[COUNT_COST_NS] = "cost_ns",
		[COUNT_LONGEST_SAMPLE_NS] = "longest_sample_ns",
		[COUNT_RUNNING_SAMPLES] = "running_samples",
		[COUNT_RUNNING_NS] = "running_ns",
		[COUNT_WAIT_SAMPLES] = "wait_samples",
		[COUNT_WAIT_NS] = "wait_ns",
		[COUNT_FILTERED_SAMPLES] = "filtered_samples",
		[COUNT_LOST_SAMPLES] = "lost_samples",
		[COUNT_LOST_NS] = "lost_ns",
		[COUNT_MISSED_SAMPLES] = "missed_samples",
		[COUNT_MISSED_NS] = "missed_ns",
		[COUNT_STRETCHED_SAMPLES] = "stretched_samples",
		[COUNT_HIDDEN_SAMPLES] = "hidden_samples",
		[COUNT_THREADS_LEFT_OUT] = "threads_left_out",
		[COUNT_LEFT_OUT_NS] = "left_out_ns",
		[COUNT_MAPPING_EVENTS_LOST] = "mapping_events_lost",
		[COUNT_COMPLETE] = "complete",
		[COUNT_TRUNCATED] = "truncated",
		[COUNT_EXEC_OR_EXIT] = "exec_or_exit",
		[COUNT_PATH_NONE] = "path_none",
		[COUNT_PATH_WALK] = "path_walk",
		[COUNT_PATH_COPY] = "path_copy",
		[COUNT_PATH_DROPPED] = "path_dropped",
		[COUNT_COPY_ASKED] = "copy_asked",
		[COUNT_COPY_NO_TABLE] = "copy_no_table",
		[COUNT_COPY_NO_RULE] = "copy_no_rule",
		[COUNT_COPY_COMPLEX_RULE] = "copy_complex_rule",
		[COUNT_COPY_BAD_STACK] = "copy_bad_stack",
		[COUNT_COPY_32_BIT] = "copy_32_bit",
		[COUNT_CHECKED] = "checked",
		[COUNT_CHECK_MISMATCHES] = "check_mismatches",
		[COUNT_TABLE_BYTES] = "table_bytes",
		[COUNT_WHOLE_RUN] = "whole_run",
		[COUNT_FILTERED_NS] = "filtered_ns",
		[COUNT_HIDDEN_NS] = "hidden_ns",
		[COUNT_UNSEEN_NS] = "unseen_ns",
		[COUNT_TASK_SAMPLES] = "task_samples",
		[COUNT_TASK_NS] = "task_ns",
		[COUNT_TASKS_TRUNCATED] = "tasks_truncated",
	};

	_Static_assert(ARRAY_SIZE(names) == COUNTER_COUNT, "each counter needs a name");
	return names[counter];
}
