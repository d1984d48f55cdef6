// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "capture/module/loader.h"
#include "capture/perf/access.h"
#include "cmd/commands.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

enum verdict {
	FINE,
	LIMITED,
	BROKEN
};

struct machine_state {
	struct utsname system;
	char module[PATH_MAX]; /* the file that would be loaded; empty if there is none */
	bool is_installed, is_loaded;
	char lockdown[32];
	bool is_broken;
	bool has_perf, has_module_fault;
	struct perf_access perf;
	struct error why_no_perf;
};

static PRINTF_LIKE(4, 5) void finding(struct machine_state *state, enum verdict verdict,
				      const char *topic, const char *format, ...)
{
	static const char *const labels[] = { "ok", "note", "FAIL" };
	va_list args;

	printf("%-5s %-12s ", labels[verdict], topic);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	state->is_broken |= verdict == BROKEN;
}

/* Without the module, perf events may still record. */
static enum verdict module_fault(struct machine_state *state)
{
	state->has_module_fault = true;
	return state->has_perf ? LIMITED : BROKEN;
}

#define remedy(format, ...) printf("%19s-> " format "\n", "", ##__VA_ARGS__)

/* The start of a file, as a string: empty if it can't be read. */
static char *read_setting(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);

	if (fd >= 0)
		close(fd);
	text[length > 0 ? length : 0] = '\0';
	return text;
}

static bool setting_is(const char *path, char first_character)
{
	char text[8];

	return *read_setting(path, text, sizeof(text)) == first_character;
}

/* A checkout has the module beside the tool. */
static void find_module(struct machine_state *state)
{
	char own[PATH_MAX / 2] = "";

	state->is_loaded = module_is_loaded();
	state->is_installed =
		module_field(MODULE_NAME, "filename", state->module, sizeof(state->module));
	if (state->is_installed || readlink("/proc/self/exe", own, sizeof(own) - 1) <= 0)
		return;
	*strrchr(own, '/') = '\0';
	snprintf(state->module, sizeof(state->module), "%s/" MODULE_NAME ".ko", own);
	if (access(state->module, R_OK))
		*state->module = '\0';
}

/* The file lists the levels, with the one in force in brackets. */
static void find_lockdown(struct machine_state *state)
{
	char text[128];

	read_setting("/sys/kernel/security/lockdown", text, sizeof(text));
	if (sscanf(strchrnul(text, '['), "[%31[a-z]", state->lockdown) != 1 ||
	    !strcmp(state->lockdown, "none"))
		*state->lockdown = '\0';
}

static void check_kernel(struct machine_state *state)
{
	const struct utsname *system = &state->system;

	if (strverscmp(system->release, "5.10") >= 0 && !strcmp(system->machine, "x86_64")) {
		finding(state, FINE, "kernel", "%s", system->release);
		return;
	}
	finding(state, module_fault(state), "kernel", "%s on %s is not supported", system->release,
		system->machine);
	remedy("record on x86-64 with Linux 5.10 or later; reports work anywhere");
}

static void check_headers(struct machine_state *state)
{
	const char *release = state->system.release;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/lib/modules/%s/build/Makefile", release);
	if (!access(path, R_OK)) {
		finding(state, FINE, "headers", "installed");
		return;
	}
	finding(state, state->is_loaded || *state->module ? LIMITED : module_fault(state),
		"headers", "missing, so the module cannot be built for this kernel");
	if (!access("/usr/bin/dnf", X_OK))
		remedy("sudo dnf install kernel-devel-%s", release);
	else
		remedy("sudo apt install linux-headers-%s", release);
}

static void check_module(struct machine_state *state)
{
	char built_for[256];

	if (state->is_loaded) {
		finding(state, FINE, "module", "loaded");
		return;
	}
	if (!*state->module) {
		finding(state, module_fault(state), "module",
			"neither loaded nor installed for this kernel");
		remedy("make && sudo make install; with the package: sudo dkms autoinstall");
		return;
	}
	module_field(state->module, "vermagic", built_for, sizeof(built_for));
	built_for[strcspn(built_for, " ")] = '\0';
	if (setting_is("/proc/sys/kernel/modules_disabled", '1')) {
		finding(state, module_fault(state), "module",
			"not loaded, and kernel.modules_disabled is set");
		remedy("echo " MODULE_NAME " | sudo tee /etc/modules-load.d/" MODULE_NAME
		       ".conf, and reboot");
	} else if (state->is_installed) {
		finding(state, FINE, "module", "installed; record will load it");
	} else if (strcmp(built_for, state->system.release) != 0) {
		finding(state, module_fault(state), "module", "%s was built for Linux %s",
			state->module, built_for);
		remedy("make && sudo insmod %s", state->module);
	} else {
		finding(state, module_fault(state), "module", "built, but not loaded");
		remedy("sudo insmod %s", state->module);
	}
}

static bool has_secure_boot(void)
{
	char variable[8] = "";

	/* Four bytes of attributes come first. */
	return read_setting(SECURE_BOOT, variable, sizeof(variable))[4] == 1;
}

static void check_signature(struct machine_state *state)
{
	char signer[128] = "";

	if (!*state->lockdown && !setting_is("/sys/module/module/parameters/sig_enforce", 'Y')) {
		finding(state, FINE, "signing", "not required (Secure Boot is %s)",
			has_secure_boot() ? "on" : "off");
	} else if (state->is_loaded) {
		finding(state, FINE, "signing", "required, and the module is loaded");
	} else if (*state->module &&
		   module_field(state->module, "signer", signer, sizeof(signer))) {
		make_printable(signer);
		finding(state, LIMITED, "signing", "signed by '%s', whose key must be enrolled",
			signer);
		remedy("if loading is refused: sudo mokutil --import KEY, and reboot; make sign "
		       "names its KEY, and the package's is /var/lib/dkms/mok.pub");
	} else {
		finding(state, module_fault(state), "signing",
			"this kernel loads only signed modules");
		remedy("make sign, and follow the step that it prints");
	}
}

static void check_abi(struct machine_state *state, const struct module_probe *probe)
{
	if (probe->abi_version != probe->wanted_abi_version) {
		finding(state, BROKEN, "ABI", "the module has version %u, and this tool needs %u",
			probe->abi_version, probe->wanted_abi_version);
	} else if (!probe->takes_our_tables) {
		finding(state, LIMITED, "ABI",
			"the module is of another release, so sampling costs more");
	} else {
		finding(state, FINE, "ABI", "version %u; %u Hz by default, up to %u",
			probe->abi_version, probe->default_hz, probe->max_hz);
		return;
	}
	remedy("sudo rmmod " MODULE_NAME ", then load the one that came with this hrsample");
}

static void check_device(struct machine_state *state)
{
	struct module_probe probe = module_probe();
	int cause = probe.open_errno;

	if (!cause) {
		finding(state, FINE, "permissions", "this user may use the module");
		check_abi(state, &probe);
	} else if (geteuid()) {
		finding(state, module_fault(state), "permissions", "the module needs root");
		remedy("sudo hrsample record ...");
	} else if (!state->is_loaded) {
		finding(state, FINE, "permissions", "root");
	} else if (cause == EPERM || cause == EACCES) {
		finding(state, module_fault(state), "permissions",
			"this root lacks CAP_SYS_ADMIN on the host");
		remedy("sudo hrsample record --cgroup CONTAINER, outside the container");
	} else {
		finding(state, module_fault(state), "permissions", "%s: %s", probe.device_path,
			strerror(cause));
		remedy("record from the host, or start the container with --device %s",
		       probe.device_path);
	}
}

static void check_kernel_frames(struct machine_state *state)
{
	if (!strcmp(state->lockdown, "confidentiality")) {
		finding(state, LIMITED, "lockdown",
			"confidentiality, so kernel frames are withheld");
		remedy("boot with lockdown=integrity");
	} else {
		finding(state, FINE, "lockdown", "%s", *state->lockdown ? state->lockdown : "none");
	}
	if (setting_is("/proc/sys/kernel/kptr_restrict", '2')) {
		finding(state, LIMITED, "kernel names", "hidden by kernel.kptr_restrict=2");
		remedy("sudo sysctl kernel.kptr_restrict=1");
	}
}

static void check_timers(struct machine_state *state)
{
	struct timespec resolution = { 0 };

	clock_getres(CLOCK_MONOTONIC, &resolution);
	if ((u64)resolution.tv_nsec <= NS_PER_US) {
		finding(state, FINE, "timers", "high resolution");
		return;
	}
	finding(state, LIMITED, "timers", "they fire only on the tick, every %s",
		format_duration(resolution.tv_nsec).text);
	remedy("boot without highres=off, on a kernel with CONFIG_HIGH_RES_TIMERS");
}

static void check_io_uring(struct machine_state *state)
{
	static const char setting[] = "/proc/sys/kernel/io_uring_disabled";
	struct io_uring ring;
	int result = io_uring_queue_init(2, &ring, 0);

	if (!result) {
		io_uring_queue_exit(&ring);
		finding(state, FINE, "io_uring", "available");
		return;
	}
	finding(state, LIMITED, "io_uring", "%s; poll and read will give the same profile",
		strerror(-result));
	if (setting_is(setting, '1') || setting_is(setting, '2'))
		remedy("sudo sysctl kernel.io_uring_disabled=0");
	else
		remedy("run outside the container or seccomp filter that forbids it");
}

static void check_perf_events(struct machine_state *state)
{
	if (!state->has_perf) {
		finding(state, state->has_module_fault ? BROKEN : LIMITED, "perf events", "%s",
			state->why_no_perf.text);
	} else if (!state->perf.sees_kernel || !state->perf.sees_cpus) {
		finding(state, LIMITED, "perf events", "of this user's own programs%s",
			state->perf.sees_kernel ? "" : ", and without the kernel");
		remedy("sudo hrsample record ...");
	} else {
		finding(state, FINE, "perf events", "available, up to %u Hz", state->perf.max_hz);
	}
}

static void list_sources(struct machine_state *state)
{
	if (!state->has_module_fault)
		finding(state, FINE, "sources", "the module%s",
			state->has_perf ? ", and perf events with --capture perf" : " alone");
	else
		finding(state, state->has_perf ? LIMITED : BROKEN, "sources",
			state->has_perf ? "perf events alone" : "none");
}

static int run_doctor(int argc, char **argv)
{
	struct machine_state state = { 0 };

	if (argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))) {
		options_print_help(&doctor_command);
		return STATUS_DONE;
	}
	if (argc > 1) {
		notice("doctor takes no arguments; run: hrsample doctor");
		return STATUS_USAGE;
	}
	uname(&state.system);
	find_module(&state);
	find_lockdown(&state);
	state.has_perf = !perf_access_probe(&state.perf, &state.why_no_perf);

	check_kernel(&state);
	check_headers(&state);
	check_module(&state);
	check_signature(&state);
	check_device(&state);
	check_kernel_frames(&state);
	check_timers(&state);
	check_io_uring(&state);
	check_perf_events(&state);
	list_sources(&state);
	return state.is_broken ? STATUS_FAILED : STATUS_DONE;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check what recording needs here, and say how to mend it",
	.run = run_doctor,
	.usage = "hrsample doctor",
	.description =
		"Checks what recording needs on this machine, and prints the command that mends each fault.\n"
		"It changes nothing. The exit status is 1 if a check says FAIL.",
	.examples = "sudo hrsample doctor",
};
