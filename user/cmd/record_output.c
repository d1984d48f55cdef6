// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/record_output.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "cmd/commands.h"

#define DEFAULT_WINDOW_BYTES (256U << 20)
#define SHORTEST_QUIET_NS (60 * NS_PER_SEC)

const char record_output_help[] =
	"  -o, --output FILE        default " DEFAULT_RECORDING
	"; an older one is kept as FILE.old\n"
	"      --max-size SIZE      stop when this much is written: 500K, 2G; with --keep, the most\n"
	"                           memory for samples (default 256M)\n"
	"      --switch-output WHEN start a new FILE.<UTC time> after a TIME (30s, 5m), a SIZE (10M),\n"
	"                           or only on SIGUSR2 (signal)\n"
	"      --keep TIME          hold just the latest TIME, in memory; SIGUSR2 writes it as\n"
	"                           FILE.<UTC time>, and the end writes it as FILE\n"
	"      --dump-on EVENT      with --keep, also write it at cpu=PERCENT of a CPU over a second,\n"
	"                           or at wait=TIME, one wait of that length\n"
	"      --dump-interval TIME the least time between those; default 60s, or --keep if longer\n"
	"      --switch-max-files N keep only this many pieces or snapshots\n"
	"      --on-output COMMAND  run it with each finished file's path as its last argument\n"
	"      --label KEY=VALUE    keep this with the recording; pprof gets it as a label\n";

enum {
	OPTION_MAX_SIZE = OWN_OPTION,
	OPTION_SWITCH_OUTPUT,
	OPTION_SWITCH_MAX_FILES,
	OPTION_KEEP,
	OPTION_DUMP_ON,
	OPTION_DUMP_INTERVAL,
	OPTION_ON_OUTPUT,
	OPTION_LABEL,
};

/* As in perf, 5m is a time and 5M a size. */
static int set_switch(struct record_output *output, const char *text, struct error *err)
{
	struct rotation_setup *setup = &output->rotation_setup;
	const char *unit = text + strcspn(text, "MbBkKgG");
	bool is_size = *unit && strcmp(text, "signal") != 0;

	output->rotates = true;
	if (is_size ? parse_size(text, &setup->every_bytes) && setup->every_bytes :
		      !strcmp(text, "signal") ||
			      (parse_duration(text, &setup->every_ns) && setup->every_ns))
		return 0;
	return fail_quantity(
		err, text,
		"'%s' is nothing that --switch-output takes; give a time (30s, 5m), a size (10M) or signal",
		text);
}

static int set_trigger(struct flight_setup *setup, const char *text, struct error *err)
{
	if (!strncmp(text, "cpu=", 4) ?
		    parse_percentage(text + 4, &setup->cpu_percent) && setup->cpu_percent > 0 :
		    !strncmp(text, "wait=", 5) && parse_duration(text + 5, &setup->wait_ns) &&
			    setup->wait_ns)
		return 0;
	return fail_quantity(
		err, text + strcspn(text, "=") + !!strchr(text, '='),
		"'%s' is no event that --dump-on takes; give one such as cpu=90 or wait=200ms",
		text);
}

static int set_time(const char *flag, const char *text, u64 *ns, struct error *err)
{
	return parse_duration(text, ns) && *ns ?
		       0 :
		       fail_quantity(err, text,
				     "'%s' is no time that %s takes; give one such as 60s or 5m",
				     text, flag);
}

static int add_label(struct record_output *output, const char *text, struct error *err)
{
	size_t key_length = strcspn(text, "=");

	if (!key_length || !text[key_length])
		return fail(err, "'%s' is no label; give --label KEY=VALUE, as in service=checkout",
			    text);
	for (u32 i = 0; i < output->nr_labels; i++) {
		if (!strncmp(output->labels[i], text, key_length + 1))
			return fail(err, "the label %.*s is given twice; keep one", (int)key_length,
				    text);
	}
	if (output->nr_labels == MAX_LABELS)
		return fail(err, "there are too many labels; give at most %d", MAX_LABELS);
	output->labels[output->nr_labels++] = text;
	return 0;
}

static int take(void *context, int option, const char *value, struct error *err)
{
	struct record_output *output = context;

	switch (option) {
	case OPTION_MAX_SIZE:
		if (!parse_size(value, &output->max_bytes) || !output->max_bytes)
			return fail_quantity(
				err, value,
				"'%s' is no size; give --max-size one such as 500K or 2G", value);
		return 0;
	case OPTION_SWITCH_OUTPUT:
		return set_switch(output, value, err);
	case OPTION_SWITCH_MAX_FILES:
		if (!parse_count(value, &output->series.max_files) || !output->series.max_files)
			return fail(err,
				    "'%s' is no number of files; give --switch-max-files 1 or more",
				    value);
		return 0;
	case OPTION_KEEP:
		return set_time("--keep", value, &output->flight_setup.keep_ns, err);
	case OPTION_DUMP_ON:
		return set_trigger(&output->flight_setup, value, err);
	case OPTION_DUMP_INTERVAL:
		return set_time("--dump-interval", value, &output->flight_setup.quiet_ns, err);
	case OPTION_LABEL:
		return add_label(output, value, err);
	case OPTION_ON_OUTPUT:
		output->on_output = value;
		return hook_check(value, err);
	default:
		output->path = value;
		return *value ? 0 : fail(err, "-o was given an empty name; give it a file's");
	}
}

struct own_options record_output_init(struct record_output *output)
{
	static const struct option longs[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
		{ "switch-output", required_argument, NULL, OPTION_SWITCH_OUTPUT },
		{ "switch-max-files", required_argument, NULL, OPTION_SWITCH_MAX_FILES },
		{ "keep", required_argument, NULL, OPTION_KEEP },
		{ "dump-on", required_argument, NULL, OPTION_DUMP_ON },
		{ "dump-interval", required_argument, NULL, OPTION_DUMP_INTERVAL },
		{ "on-output", required_argument, NULL, OPTION_ON_OUTPUT },
		{ "label", required_argument, NULL, OPTION_LABEL },
		{ 0 },
	};

	*output = (struct record_output){ .path = DEFAULT_RECORDING };
	return (struct own_options){
		.letters = "o:", .longs = longs, .take = take, .context = output
	};
}

int record_output_check(struct record_output *output, struct session_options *options,
			struct error *err)
{
	const struct flight_setup *flight = &output->flight_setup;
	bool has_trigger = flight->cpu_percent || flight->wait_ns,
	     has_series = flight->keep_ns || output->rotates;
	struct stat status;

	memcpy(options->labels, output->labels, sizeof(options->labels));
	options->nr_labels = output->nr_labels;
	options->reads_often = has_trigger || output->rotates;
	if (flight->keep_ns && output->rotates)
		return fail(
			err,
			"--keep and --switch-output exclude each other; run two recorders for both");
	if (has_trigger && !flight->keep_ns)
		return fail(err, "--dump-on needs a window to write; add --keep 60s");
	if (flight->quiet_ns && !has_trigger)
		return fail(err, "--dump-interval is for --dump-on; add that, or leave it out");
	if (flight->wait_ns && options->mode == MODE_CPU)
		return fail(err, "--dump-on wait= needs waits to be recorded; add --mode wall");
	if (output->series.max_files && !has_series)
		return fail(
			err,
			"--switch-max-files needs several files; add --switch-output or --keep");
	if (record_file_is_stream(output->path, STDERR_FILENO))
		return fail(err,
			    "standard error goes to the same place as the recording, and would "
			    "garble it; send it elsewhere");
	if (has_series && (!strcmp(output->path, "-") ||
			   (!stat(output->path, &status) && !S_ISREG(status.st_mode))))
		return fail(
			err,
			"files are named after %s, which is no ordinary file; give -o one, such as /var/tmp/" DEFAULT_RECORDING,
			output->path);
	return 0;
}

static struct relay create_flight(struct record_output *output)
{
	struct flight_setup *setup = &output->flight_setup;

	setup->max_bytes = output->max_bytes ?: DEFAULT_WINDOW_BYTES;
	setup->quiet_ns = setup->quiet_ns ?: max_u64(setup->keep_ns, SHORTEST_QUIET_NS);
	setup->save = series_save_snapshot;
	setup->context = &output->series;
	output->flight = flight_create(setup);
	flight_begin(output->flight, output->session);
	return flight_relay(output->flight);
}

static struct relay create_rotation(struct record_output *output)
{
	struct rotation_setup *setup = &output->rotation_setup;

	setup->open = series_open_piece;
	setup->close = series_close_piece;
	setup->context = &output->series;
	output->rotation = rotation_create(setup);
	return rotation_relay(output->rotation);
}

int record_output_start(struct record_output *output, struct session *session, struct error *err)
{
	struct relay relay;

	output->session = session;
	output->series.base = output->path;
	output->series.hook = &output->hook;
	if (record_file_open(&output->file, output->path, err))
		return -1;
	if (!output->rotates && !output->flight_setup.keep_ns)
		return session_start(session, output->file.output.fd, err);

	/* It was opened only to learn now, and not at three in the morning, that it can't be. */
	if (record_file_close(&output->file, err))
		return -1;
	relay = output->rotates ? create_rotation(output) : create_flight(output);
	return session_start_relayed(session, &relay, err);
}

int record_output_publish(struct record_output *output, struct error *err)
{
	if (output->rotation)
		return rotation_begin(output->rotation, output->session, err);
	return record_file_publish(&output->file, err);
}

u64 record_output_bytes(const struct record_output *output)
{
	if (output->flight)
		return output->bytes;
	return output->rotation ? rotation_bytes_written(output->rotation) :
				  session_bytes_written(output->session);
}

int record_output_step(struct record_output *output, bool was_signalled, struct error *err)
{
	if (output->flight) {
		flight_step(output->flight, was_signalled);
		series_retry(&output->series, false);
		return 0;
	}
	if (output->rotation && rotation_step(output->rotation, was_signalled, err))
		return -1;
	if (was_signalled && !output->rotation)
		notice("SIGUSR2 does nothing without --keep or --switch-output");
	if (output->max_bytes && !output->reached_max &&
	    record_output_bytes(output) >= output->max_bytes) {
		notice("stopping, since --max-size of %s has been written",
		       format_size(output->max_bytes).text);
		output->reached_max = true;
		session_stop(output->session);
	}
	return 0;
}

/* Something has been put in the file's way since the start. The window is kept as a snapshot. */
static void rescue_window(struct record_output *output)
{
	int fd = memfd_create("hrsample-window", MFD_CLOEXEC);

	if (fd < 0)
		return;
	if (flight_finish(output->flight, fd, &output->account, &output->bytes,
			  &(struct error){ "" }))
		close(fd);
	else
		series_save_snapshot(&output->series, fd, clock_ns(CLOCK_REALTIME),
				     "the end of the run");
}

static int finish_flight(struct record_output *output, struct error *err)
{
	if (record_file_open(&output->file, output->path, err)) {
		rescue_window(output);
		return -1;
	}
	if (flight_finish(output->flight, output->file.output.fd, &output->account, &output->bytes,
			  err) ||
	    record_file_publish(&output->file, err))
		return -1;
	if (!series_retry(&output->series, true))
		return fail(
			err,
			"%zu snapshots are lost, since there was never room for them; make room, or choose another place with -o",
			output->series.unsaved.count);
	return 0;
}

int record_output_finish(struct record_output *output, struct error *err)
{
	output->account = *session_account(output->session);
	if (output->rotation)
		return rotation_finish(output->rotation, err);
	if ((output->flight && finish_flight(output, err)) || record_file_close(&output->file, err))
		return -1;
	hook_run(&output->hook, output->path);
	return 0;
}

void record_output_free(struct record_output *output)
{
	record_file_close(&output->file, &(struct error){ "" });
	rotation_destroy(output->rotation);
	flight_destroy(output->flight);
	series_free(&output->series);
	hook_finish(&output->hook);
}

char *record_output_describe(const struct record_output *output)
{
	u64 files = output->series.nr_finished;
	struct short_text size = format_size(record_output_bytes(output));

	if (output->rotation)
		return xasprintf("%s file%s %s.* (%s)", format_count(files).text,
				 files == 1 ? "" : "s", output->path, size.text);
	if (output->flight)
		return xasprintf("the last %s to %s (%s)",
				 format_duration(output->account.count[COUNT_ELAPSED_NS]).text,
				 output->path, size.text);
	return xasprintf("%s (%s)", strcmp(output->path, "-") ? output->path : "standard output",
			 size.text);
}
