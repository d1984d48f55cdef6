// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/session.h"

#include <hrsampler/step.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "base/version.h"
#include "pipeline/budget.h"
#include "pipeline/pipeline.h"
#include "pipeline/targets.h"

/* Each read costs three threads a wake-up. A ring that fills is read at once. */
#define READ_EVERY_MS 300
#define PROMPT_READ_EVERY_MS 100
#define FLUSH_EVERY_NS (900 * NS_PER_MS)

struct session {
	const struct session_options *options;
	struct device device;
	struct hrs_config config;
	struct targets targets;
	struct binaries *binaries;
	struct runtimes *runtimes;
	struct running_kernel kernel;
	struct watcher *watcher;
	struct drain *drain;
	struct writer *writer;
	struct pipeline *pipeline;
	struct budget budget;

	struct utsname system;
	struct recording_header header;
	struct account account;
	struct cursor records; /* what is left of the latest block */
	u64 drained_ns; /* all samples from before this time are handled */
	struct hrs_stats stats; /* as of then, however far behind the recorder is */
	u64 next_flush_ns;
	bool is_at_horizon, has_said_overhead;
};

static int choose_rate(struct session *session, struct error *err)
{
	const struct hrs_features *features = &session->device.features;
	double hz = session->options->hz ?: features->default_freq;

	if (hz > features->max_freq)
		return fail(
			err,
			"%s Hz is above the module's max_freq of %u; ask for less, or load it with a higher max_freq",
			format_rate(hz).text, features->max_freq);
	session->header.asked_hz = hz;
	session->header.period_ns = session->config.period_ns = (u32)llround(1e9 / hz);
	return 0;
}

static int configure(struct session *session, struct error *err)
{
	const struct session_options *options = session->options;
	struct hrs_config *config = &session->config;

	config->flags = (options->mode != MODE_OFFCPU ? HRS_CONFIG_RUNNING : 0) |
			(options->mode != MODE_CPU ? HRS_CONFIG_WAITING : 0) |
			(options->no_jitter ? HRS_CONFIG_NO_JITTER : 0) |
			(options->unwind == UNWIND_CHECK ? HRS_CONFIG_ALWAYS_COPY : 0);
	config->max_depth = options->max_depth;
	config->flush_ms = options->reads_often || options->max_overhead ? PROMPT_READ_EVERY_MS :
									   READ_EVERY_MS;
	if (options->has_cpus) {
		config->cpu_mask = (uintptr_t)options->cpus;
		config->cpu_mask_bytes = sizeof(options->cpus);
	}
	targets_configure(&session->targets, config);
	return device_configure(&session->device, config, err);
}

/* perf's events take a descriptor for each CPU. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/*
 * Only its stack tells what a kernel thread waits for. Reading the symbols for the first such wait
 * would hold up all samples behind it, and a recorder that is killed meanwhile would lose them.
 */
static bool needs_kernel_symbols_at_once(const struct session *session)
{
	const struct hrs_config *config = &session->config;

	return (config->flags & HRS_CONFIG_WAITING) &&
	       (session->device.features.features & HRS_FEATURE_KERNEL_STACKS) &&
	       (config->scope == HRS_SCOPE_ALL || config->scope == HRS_SCOPE_KERNEL_THREADS);
}

static int prepare(struct session *session, bool *is_usage_error, struct error *err)
{
	if (targets_init(&session->targets, session->options, err) ||
	    device_open(&session->device, err))
		return -1;
	*is_usage_error = choose_rate(session, err);
	if (*is_usage_error || configure(session, err))
		return -1;
	raise_file_limit();
	/* Large buffers are mostly untouched, and huge pages would make all of them resident. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	session->binaries = binaries_create();
	session->runtimes = runtimes_create(session->device.fd);
	session->watcher = watcher_start(session->binaries, session->runtimes,
					 targets_watch(&session->targets));
	kernel_code_watch(&session->kernel.code);
	if (needs_kernel_symbols_at_once(session))
		running_kernel_read_ahead(&session->kernel);
	return targets_attach(&session->targets, &session->device, session->watcher, err);
}

struct session *session_open(const struct session_options *options, bool *is_usage_error,
			     struct error *err)
{
	struct session *session = xcalloc(1, sizeof(*session));

	session->options = options;
	session->device.fd = -1;
	*is_usage_error = false;
	if (!prepare(session, is_usage_error, err))
		return session;
	session_close(session);
	return NULL;
}

void session_close(struct session *session)
{
	if (!session)
		return;
	if (session->drain)
		session_stop(session);
	drain_destroy(session->drain);
	watcher_destroy(session->watcher);
	device_close(&session->device);
	pipeline_destroy(session->pipeline);
	running_kernel_free(&session->kernel);
	runtimes_destroy(session->runtimes);
	if (session->writer)
		writer_destroy(session->writer);
	if (session->binaries)
		binaries_destroy(session->binaries);
	targets_deinit(&session->targets);
	free(session);
}

static void fill_header(struct session *session, u64 start_ns)
{
	static const char *const unwind_names[] = { "auto", "copy", "check" };
	const struct session_options *options = session->options;
	struct recording_header *header = &session->header;

	uname(&session->system);
	header->mode = options->mode;
	header->start_monotonic_ns = start_ns;
	header->start_realtime_ns = session_start_by_todays_clock(session);
	header->nr_cpus = sysconf(_SC_NPROCESSORS_ONLN);
	header->max_depth = options->max_depth;
	header->jitter = !options->no_jitter;
	header->target = session->targets.description;
	header->thread_filter = options->thread_filter ?: "";
	header->unwind = unwind_names[options->unwind];
	header->drain = drain_method(session->drain);
	header->command_line = options->command_line ?: "";
	memcpy(header->labels, options->labels, sizeof(header->labels));
	header->nr_labels = options->nr_labels;
	header->host = session->system.nodename;
	header->kernel = session->system.release;
	header->tool_version = HRSAMPLE_VERSION;
}

static void warn(struct session *session, const char *text)
{
	notice("%s", text);
	writer_add_note(session->writer, text);
}

static void warn_of_limits(struct session *session)
{
	const struct hrs_features *features = &session->device.features;

	if (!(features->features & HRS_FEATURE_KERNEL_STACKS))
		warn(session,
		     "kernel frames are withheld: they need CAP_SYSLOG, and a kernel that is not locked down for confidentiality");
	if (features->timer_resolution_ns > NS_PER_US)
		warn(session,
		     "this kernel's timers fire only on its tick, so samples are missed and fall in step with it; boot without highres=off");
	if (features->table_format != HRS_TABLE_FORMAT && session->options->unwind != UNWIND_COPY)
		warn(session,
		     "the loaded module takes other unwind tables, so every stack is copied; load the module that was built with this hrsample");
}

static int start(struct session *session, int fd, const struct relay *relay, struct error *err)
{
	const struct session_options *options = session->options;
	struct hrs_stats stats;

	if (options->max_overhead) {
		budget_init(&session->budget, options->max_overhead, session->config.period_ns);
		device_stretch(&session->device, session->budget.stretch_ns);
	}
	if (device_start(&session->device, err))
		return -1;
	session->drain = drain_start(session->device.fd, session->watcher, err);
	if (!session->drain)
		return -1;
	device_stats(&session->device, &stats);
	fill_header(session, stats.start_ns);
	session->writer =
		relay ? writer_create_relay(relay) : writer_create(fd, &session->header, err);
	if (!session->writer)
		return -1;
	warn_of_limits(session);
	session->drained_ns = stats.start_ns;
	session->stats = (struct hrs_stats){ .start_ns = stats.start_ns, .end_ns = stats.start_ns };
	session->next_flush_ns = stats.start_ns + FLUSH_EVERY_NS;
	session->pipeline = pipeline_create(&(struct pipeline_setup){
		.device = &session->device,
		.watcher = session->watcher,
		.binaries = session->binaries,
		.runtimes = session->runtimes,
		.kernel = &session->kernel,
		.writer = session->writer,
		.account = &session->account,
		.naming = &options->naming,
		.thread_filter = options->thread_filter,
		.start_ns = stats.start_ns,
		.max_depth = options->max_depth,
		.uses_walk = options->unwind != UNWIND_COPY &&
			     session->device.features.table_format == HRS_TABLE_FORMAT,
	});
	return 0;
}

int session_start(struct session *session, int fd, struct error *err)
{
	return start(session, fd, NULL, err);
}

int session_start_relayed(struct session *session, const struct relay *relay, struct error *err)
{
	return start(session, -1, relay, err);
}

static void update_account(struct session *session)
{
	u64 *count = session->account.count;
	const struct hrs_stats stats = session->stats;

	/* An open wait in a cut recording lasts until this time, so it must not run ahead of the samples. */
	count[COUNT_ELAPSED_NS] = min_u64(stats.end_ns, session->drained_ns) - stats.start_ns;
	count[COUNT_CPU_NS] = stats.cpu_ns;
	count[COUNT_COST_NS] = stats.cost_ns;
	count[COUNT_LONGEST_SAMPLE_NS] = stats.longest_ns;
	count[COUNT_LOST_SAMPLES] = stats.lost;
	count[COUNT_MISSED_SAMPLES] = stats.missed;
	count[COUNT_STRETCHED_SAMPLES] = stats.stretched;
	count[COUNT_HIDDEN_SAMPLES] = stats.hidden;
	count[COUNT_HIDDEN_NS] = stats.hidden_ns;
	count[COUNT_THREADS_LEFT_OUT] = stats.threads_left_out;
	count[COUNT_LEFT_OUT_NS] = stats.left_out_ns;
	count[COUNT_TABLE_BYTES] = max_u64(count[COUNT_TABLE_BYTES], stats.table_bytes);
	count[COUNT_MAPPING_EVENTS_LOST] = watcher_lost(session->watcher);
}

static void keep_to_budget(struct session *session)
{
	struct hrs_stats stats;

	device_stats(&session->device, &stats);
	if (budget_adjust(&session->budget, &stats, clock_ns(CLOCK_PROCESS_CPUTIME_ID)))
		device_stretch(&session->device, session->budget.stretch_ns);
	if (session->budget.is_out_of_reach && !session->has_said_overhead) {
		session->has_said_overhead = true;
		warn(session,
		     "--max-overhead cannot be kept at any rate: the targets switch so often "
		     "that watching that alone costs more");
	}
}

int session_flush(struct session *session, struct error *err)
{
	update_account(session);
	session->next_flush_ns = session->drained_ns + FLUSH_EVERY_NS;
	return writer_flush(session->writer, &session->account, err);
}

int session_step(struct session *session, struct error *err)
{
	const struct hrs_drained *drained;

	if (!cursor_left(&session->records)) {
		const struct block *block = drain_next(session->drain);

		if (!block) {
			session->drained_ns = UINT64_MAX;
			device_stats(&session->device, &session->stats);
			return drain_result(session->drain, err);
		}
		session->records = cursor_over(block->bytes, block->size);
	}
	drained = pipeline_feed(session->pipeline, &session->records);
	session->is_at_horizon = drained;
	if (drained) {
		session->drained_ns = drained->time_ns;
		memcpy(&session->stats, (const u8 *)drained + drained->record.fixed_size,
		       sizeof(session->stats));
		if (!drained->threads && session->config.scope == HRS_SCOPE_TARGETS)
			session_stop(session);
	}
	if (session->options->max_overhead)
		keep_to_budget(session);
	if ((session->drained_ns >= session->next_flush_ns || writer_is_full(session->writer)) &&
	    session_flush(session, err))
		return -1;
	return 1;
}

void session_stop(struct session *session)
{
	device_stop(&session->device);
}

void session_hurry(struct session *session)
{
	device_flush(&session->device);
}

u64 session_horizon_ns(const struct session *session)
{
	return session->is_at_horizon ? session->drained_ns : 0;
}

u64 session_mark_names(struct session *session)
{
	return frames_mark(pipeline_frames(session->pipeline));
}

bool session_has_names(struct session *session, u64 mark)
{
	return frames_have_names(pipeline_frames(session->pipeline), mark);
}

u64 session_start_by_todays_clock(const struct session *session)
{
	return clock_ns(CLOCK_REALTIME) - (monotonic_ns() - session->header.start_monotonic_ns);
}

void session_mark_whole_run(struct session *session)
{
	session->account.count[COUNT_WHOLE_RUN] = 1;
}

int session_finish(struct session *session, struct error *err)
{
	/* Naming can take a while, and the samples should be safe before it does. */
	if (session_flush(session, err))
		return -1;
	pipeline_finish(session->pipeline);
	return writer_finish(session->writer, &session->account, err);
}

const struct recording_header *session_header(const struct session *session)
{
	return &session->header;
}

const struct account *session_account(const struct session *session)
{
	return &session->account;
}

const struct account *session_current_account(struct session *session)
{
	update_account(session);
	return &session->account;
}

u64 session_bytes_written(const struct session *session)
{
	return writer_bytes_written(session->writer);
}
