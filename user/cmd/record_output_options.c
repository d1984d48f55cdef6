// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "cmd/commands.h"
#include "cmd/record_output.h"

/* As in perf, 5m is a time and 5M a size. */
static int set_switch(void *field, const char *text, struct error *err)
{
	struct record_output *output = field;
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

static int set_trigger(void *field, const char *text, struct error *err)
{
	struct flight_setup *setup = field;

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

static int add_label(void *field, const char *text, struct error *err)
{
	struct record_output *output = field;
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

static int set_keep(void *field, const char *value, struct error *err)
{
	return set_time("--keep", value, field, err);
}

static int set_dump_interval(void *field, const char *value, struct error *err)
{
	return set_time("--dump-interval", value, field, err);
}

static int set_max_size(void *field, const char *value, struct error *err)
{
	u64 *bytes = field;

	if (parse_size(value, bytes) && *bytes)
		return 0;
	return fail_quantity(err, value, "'%s' is no size; give --max-size one such as 500K or 2G",
			     value);
}

static int set_max_files(void *field, const char *value, struct error *err)
{
	u64 *count = field;

	if (parse_count(value, count) && *count)
		return 0;
	return fail(err, "'%s' is no number of files; give --switch-max-files 1 or more", value);
}

static int set_hook(void *field, const char *value, struct error *err)
{
	return take_text(field, value, err) ?: hook_check(value, err);
}

static int set_path(void *field, const char *value, struct error *err)
{
	return *value ? take_text(field, value, err) :
			fail(err, "-o was given an empty name; give it a file's");
}

const struct option_spec record_output_options[] = {
	{ "output", 'o', "FILE", .take = set_path, .field = offsetof(struct record_output, path),
	  .help = "default " DEFAULT_RECORDING "; an older one is kept as FILE.old" },
	{ "max-size", 0, "SIZE", .take = set_max_size,
	  .field = offsetof(struct record_output, max_bytes),
	  .help = "stop when this much is written: 500K, 2G; with --keep, the most\n"
		  "memory for samples (default 256M)" },
	{ "switch-output", 0, "WHEN", .take = set_switch,
	  .help = "start a new FILE.<UTC time> after a TIME (30s, 5m), a SIZE (10M),\n"
		  "or only on SIGUSR2 (signal)" },
	{ "keep", 0, "TIME", .take = set_keep,
	  .field = offsetof(struct record_output, flight_setup.keep_ns),
	  .help = "hold just the latest TIME, in memory; SIGUSR2 writes it as\n"
		  "FILE.<UTC time>, and the end writes it as FILE" },
	{ "dump-on", 0, "EVENT", .take = set_trigger,
	  .field = offsetof(struct record_output, flight_setup),
	  .help = "with --keep, also write it at cpu=PERCENT of a CPU over a second,\n"
		  "or at wait=TIME, one wait of that length" },
	{ "dump-interval", 0, "TIME", .take = set_dump_interval,
	  .field = offsetof(struct record_output, flight_setup.quiet_ns),
	  .help = "the least time between those; default 60s, or --keep if longer" },
	{ "switch-max-files", 0, "N", .take = set_max_files,
	  .field = offsetof(struct record_output, series.max_files),
	  .help = "keep only this many pieces or snapshots" },
	{ "on-output", 0, "COMMAND", .take = set_hook,
	  .field = offsetof(struct record_output, on_output),
	  .help = "run it with each finished file's path as its last argument" },
	{ "label", 0, "KEY=VALUE", .take = add_label,
	  .help = "keep this with the recording; pprof gets it as a label" },
	{ 0 },
};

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
