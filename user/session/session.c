// SPDX-License-Identifier: GPL-2.0-or-later
#include "session/session.h"

#include <math.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/memory_cap.h"
#include "base/units.h"
#include "base/version.h"
#include "pipeline/pipeline.h"
#include "recording/writer.h"
#include "runtimes/vm/vms.h"
#include "session/budget.h"
#include "session/pace.h"
#include "session/targets.h"
#include "process/watchdog.h"

/* Each read costs three threads a wake-up. A ring that fills is read at once. */
#define READ_EVERY_MS 300
#define PROMPT_READ_EVERY_MS 100
#define FLUSH_EVERY_NS (900 * NS_PER_MS)
/* Each keeps unwind rules of its own. */
#define MEMORY_A_WORKER (512ULL << 20)
/* Each may hold a large file's DWARF, so only large machines get several. */
#define MAX_NAMING_THREADS 4
#define CPUS_A_NAMING_THREAD 8
#define MEMORY_A_NAMING_THREAD (2ULL << 30)
/* Of a CPU, for scans at the default rate. Without the module, the threads' samples cost more. */
#define SCAN_SHARE 0.02
#define SCAN_SHARE_WITHOUT_MODULE 0.01

struct session {
	const struct session_options *options;
	struct source *source;
	struct targets targets;
	struct binaries *binaries;
	struct runtimes *runtimes;
	struct vms *vms;
	struct pace *pace;
	struct watchdog *watchdog; /* or NULL */
	struct running_kernel kernel;
	struct sink *sink;
	struct pipeline *pipeline;
	struct scanner *scanner; /* NULL if tasks are not read */
	struct budget budget;

	struct utsname system;
	struct run run;
	u64 drained_ns; /* all samples from before this time are handled */
	struct source_stats stats; /* as of then, however far behind the recorder is */
	u64 next_flush_ns;
	bool has_said_overhead;
};

static int choose_rate(struct session *session, struct error *err)
{
	double hz = session->options->hz ?: session->source->default_hz;

	/* The limit of perf events moves with the machine's load, so they make do with it. */
	if (hz > session->source->max_hz && session->source->kind == CAPTURE_MODULE)
		return fail(
			err,
			"%s Hz is above the module's max_freq of %u; ask for less, or load it with a higher max_freq",
			format_rate(hz).text, session->source->max_hz);
	session->run.header.asked_hz = hz;
	session->run.header.period_ns = (u32)llround(1e9 / hz);
	return 0;
}

static int attach(struct session *session, struct error *err)
{
	const struct session_options *options = session->options;
	struct source_setup setup = {
		.targets = &session->targets.found,
		.cpus = options->has_cpus ? options->cpus : NULL,
		.mode = options->mode,
		.unwind = options->unwind,
		.period_ns = session->run.header.period_ns,
		.max_depth = options->max_depth,
		.read_every_ms = options->reads_often || options->max_overhead ?
					 PROMPT_READ_EVERY_MS :
					 READ_EVERY_MS,
		.no_jitter = options->no_jitter,
		.binaries = session->binaries,
		.runtimes = session->runtimes,
		.kernel = &session->kernel,
	};

	if (session->source->ops->attach(session->source, &setup, err))
		return -1;
	session->run.header.period_ns = session->source->period_ns;
	return 0;
}

/* perf's events take descriptors for each CPU, and as a source for each thread too. */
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
	const struct session_options *options = session->options;

	return options->mode != MODE_CPU && session->source->has_kernel_stacks &&
	       (options->target == TARGET_SYSTEM || options->target == TARGET_KERNEL_THREADS);
}

/* A task has no thread and no CPU, so a choice of those leaves it out. */
static void create_scanner(struct session *session)
{
	const struct session_options *options = session->options;
	double share =
		(session->source->kind == CAPTURE_PERF ? SCAN_SHARE_WITHOUT_MODULE : SCAN_SHARE) *
		fmax(options->task_hz / DEFAULT_TASK_HZ, 1);

	if (options->mode == MODE_CPU || !(options->task_hz || options->lists_tasks) ||
	    options->has_cpus || options->target == TARGET_THREADS ||
	    options->target == TARGET_KERNEL_THREADS)
		return;
	session->scanner = scanner_create(&(struct scanner_setup){
		.targets = &session->targets.found,
		.binaries = session->binaries,
		.runtimes = session->runtimes,
		.max_depth = options->max_depth,
		.hz = options->task_hz,
		.cpu_share = fmin(share, options->max_overhead ? options->max_overhead / 400 : 0.5),
		.reads_all_once = options->lists_tasks,
	});
	session->targets.found.on_change =
		(struct process_hook){ scanner_note_process, session->scanner };
}

static int prepare(struct session *session, bool *is_usage_error, struct error *err)
{
	if (targets_init(&session->targets, session->options, err))
		return -1;
	session->source = source_open(session->options->capture, err);
	if (!session->source)
		return -1;
	*is_usage_error = choose_rate(session, err);
	if (*is_usage_error)
		return -1;
	raise_file_limit();
	/* Large buffers are mostly untouched, and huge pages would make all of them resident. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	session->binaries = binaries_create();
	session->runtimes = runtimes_create();
	session->vms = vms_create();
	session->pace = pace_create(session->source);
	session->watchdog = watchdog_create();
	kernel_code_watch(&session->kernel.code);
	create_scanner(session);
	if (attach(session, err))
		return -1;
	if (needs_kernel_symbols_at_once(session))
		running_kernel_read_ahead(&session->kernel);
	return 0;
}

struct session *session_open(const struct session_options *options, bool *is_usage_error,
			     struct error *err)
{
	struct session *session = xcalloc(1, sizeof(*session));

	session->options = options;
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
	watchdog_destroy(session->watchdog);
	pace_destroy(session->pace);
	if (session->source)
		session->source->ops->close(session->source);
	if (!scanner_destroy(session->scanner))
		return;
	pipeline_destroy(session->pipeline);
	running_kernel_free(&session->kernel);
	runtimes_destroy(session->runtimes);
	vms_destroy(session->vms);
	sink_destroy(session->sink);
	if (session->binaries)
		binaries_destroy(session->binaries);
	targets_deinit(&session->targets);
	free(session);
}

static void fill_header(struct session *session, u64 start_ns)
{
	static const char *const unwind_names[] = { "auto", "copy", "check" };
	const struct session_options *options = session->options;
	struct recording_header *header = &session->run.header;

	uname(&session->system);
	header->mode = options->mode;
	header->start_monotonic_ns = start_ns;
	header->start_realtime_ns = run_header_by_todays_clock(&session->run).start_realtime_ns;
	header->nr_cpus = session->source->nr_cpus;
	header->max_depth = options->max_depth;
	header->jitter = !options->no_jitter;
	header->target = session->targets.description;
	header->thread_filter = options->thread_filter ?: "";
	header->unwind = unwind_names[options->unwind];
	header->capture = session->source->kind == CAPTURE_PERF ? "perf" : "module";
	header->drain = session->source->drain_method;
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
	sink_add_note(session->sink, text);
}

static u32 usable_cpus(void)
{
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];

	return sched_getaffinity(0, sizeof(cpus), cpus) ? 1 : CPU_COUNT_S(sizeof(cpus), cpus);
}

static u32 max_workers(void)
{
	u32 count = min_u64(usable_cpus(), MAX_WORKERS);

	return count < 2 ? 1 : max_u64(min_u64(count, memory_cap() / MEMORY_A_WORKER), 1);
}

static u32 naming_threads(const struct session_options *options)
{
	u64 wanted = options->workers ?: usable_cpus() / CPUS_A_NAMING_THREAD;

	if (wanted < 2)
		return 1;
	return min_u64(min_u64(wanted, MAX_NAMING_THREADS), memory_cap() / MEMORY_A_NAMING_THREAD);
}

/* Without a sink, it writes to the descriptor. */
static int start(struct session *session, int fd, struct sink *sink, struct error *err)
{
	const struct session_options *options = session->options;
	struct source *source = session->source;
	struct naming_options naming = options->naming;
	struct source_stats stats;

	naming.threads = naming_threads(options);
	if (options->max_overhead) {
		budget_init(&session->budget, options->max_overhead, session->run.header.period_ns,
			    source->sample_ns);
		source->ops->throttle(source, session->budget.min_period_ns);
	}
	vms_meet(session->vms, session->binaries, &session->targets.found.processes);
	if (source->ops->start(source, err))
		return -1;
	pace_set(session->pace, vms_wanted_delay_ms(session->vms));
	source->ops->stats(source, &stats);
	fill_header(session, stats.start_ns);
	session->run.header.grid_seed = stats.grid_seed;
	session->sink = sink ?: writer_create(fd, &session->run.header, err);
	if (!session->sink)
		return -1;
	source_announce(source, session->options->capture);
	for (const char *const *warning = source->warnings; *warning; warning++)
		warn(session, *warning);
	session->drained_ns = stats.start_ns;
	session->stats =
		(struct source_stats){ .start_ns = stats.start_ns, .end_ns = stats.start_ns };
	session->next_flush_ns = stats.start_ns + FLUSH_EVERY_NS;
	session->pipeline = pipeline_create(&(struct pipeline_setup){
		.source = source,
		.sink = session->sink,
		.binaries = session->binaries,
		.runtimes = session->runtimes,
		.vms = session->vms,
		.kernel = &session->kernel,
		.account = &session->run.account,
		.naming = &naming,
		.min_workers = options->workers ?: 1,
		.max_workers = options->workers ?: max_workers(),
		.thread_filter = options->thread_filter,
		.full_command = options->full_command,
		.start_ns = stats.start_ns,
		.max_depth = options->max_depth,
		.keeps_tasks_apart = options->lists_tasks,
	});
	session->run.frames = pipeline_frames(session->pipeline);
	if (session->scanner && !scanner_start(session->scanner, stats.start_ns))
		return fail(err, "cannot start a thread; raise the limit on processes");
	return 0;
}

int session_start(struct session *session, int fd, struct error *err)
{
	return start(session, fd, NULL, err);
}

int session_start_into(struct session *session, struct sink *sink, struct error *err)
{
	return start(session, -1, sink, err);
}

static void update_account(struct session *session)
{
	u64 *count = session->run.account.count;
	const struct source_stats stats = session->stats;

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
	count[COUNT_MAPPING_EVENTS_LOST] = stats.changes_lost;
}

static void keep_to_budget(struct session *session)
{
	struct source_stats stats;

	session->source->ops->stats(session->source, &stats);
	if (budget_adjust(&session->budget, &stats, clock_ns(CLOCK_PROCESS_CPUTIME_ID)))
		session->source->ops->throttle(session->source, session->budget.min_period_ns);
	if (session->budget.is_out_of_reach && !session->has_said_overhead) {
		session->has_said_overhead = true;
		warn(session,
		     "--max-overhead cannot be kept at any rate: the targets switch so often "
		     "that watching that alone costs more");
	}
}

/* Those that ended by the horizon; or once the source has stopped, all, as far as it went. */
static void take_scans(struct session *session)
{
	bool is_last = session->drained_ns == UINT64_MAX;

	if (!session->scanner)
		return;
	if (is_last && !scanner_stop(session->scanner))
		warn(session,
		     "the latest parked tasks are left out: a read of a target's memory hangs");
	for (struct scan *scan; (scan = scanner_take(session->scanner, session->drained_ns));
	     scan_free(scan))
		pipeline_add_scan(session->pipeline, scan,
				  is_last ? session->stats.end_ns : UINT64_MAX);
	for (char *warning; (warning = scanner_take_warning(session->scanner)); free(warning))
		warn(session, warning);
}

int session_flush(struct session *session, struct error *err)
{
	session->next_flush_ns = session->drained_ns + FLUSH_EVERY_NS;
	return sink_flush(session->sink, &session->run.account, err);
}

int session_step(struct session *session, struct error *err)
{
	struct source *source = session->source;
	struct raw_horizon horizon;
	int result;

	watchdog_end_work(session->watchdog);
	result = source->ops->wait(source, err);
	if (result <= 0) {
		session->drained_ns = UINT64_MAX;
		source->ops->stats(source, &session->stats);
		update_account(session);
		take_scans(session);
		return result;
	}
	watchdog_begin_work(session->watchdog);
	session->run.is_at_horizon = pipeline_feed(session->pipeline, &horizon);
	pace_set(session->pace, vms_wanted_delay_ms(session->vms));
	if (session->run.is_at_horizon) {
		session->drained_ns = horizon.time_ns;
		session->stats = horizon.stats;
		update_account(session);
		take_scans(session);
	}
	if (session->options->max_overhead)
		keep_to_budget(session);
	if ((session->drained_ns >= session->next_flush_ns || sink_is_full(session->sink)) &&
	    session_flush(session, err))
		return -1;
	return 1;
}

void session_stop(struct session *session)
{
	session->source->ops->stop(session->source);
}

void session_hurry(struct session *session)
{
	session->source->ops->hurry(session->source);
}

u64 session_horizon_ns(const struct session *session)
{
	return session->run.is_at_horizon ? session->drained_ns : 0;
}

void session_mark_whole_run(struct session *session)
{
	session->run.account.count[COUNT_WHOLE_RUN] = 1;
}

int session_finish(struct session *session, struct error *err)
{
	/* Naming can take a while, and the samples should be safe before it does. */
	if (session_flush(session, err))
		return -1;
	pipeline_finish(session->pipeline);
	return sink_finish(session->sink, &session->run.account, err);
}

const struct recording_header *session_header(const struct session *session)
{
	return &session->run.header;
}

const struct account *session_account(const struct session *session)
{
	return &session->run.account;
}

const struct run *session_run(const struct session *session)
{
	return &session->run;
}

u64 session_bytes_written(const struct session *session)
{
	return sink_bytes_written(session->sink);
}
