// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl doctor checks whether this machine can trace, and prints a remedy for each
 * fault. It reads /proc, /sys and the kernel's configuration. Connecting to the module
 * may load it; nothing else is changed.
 */
#include <limits.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/request.h"
#include "uapi/ring.h"

const char help_doctor[] =
"Usage: tracectl doctor\n"
"\n"
"Checks the kernel, the privileges, lockdown and the module, and says how to mend\n"
"what is wrong. The exit status is 1 if tracing cannot work.\n"
"\n"
"Example:\n"
"  sudo tracectl doctor\n";

/* PROC_USER_INIT_INO, which the kernel has never changed. */
#define INITIAL_USER_NAMESPACE 0xeffffffd

enum verdict { GOOD, LIMITED, BAD };

static bool any_bad;

/* @remedy may be NULL. */
static __printf(4, 5) void print_finding(enum verdict verdict, const char *topic,
					 const char *remedy, const char *fmt, ...)
{
	static const char *const labels[] = { "ok", "warning", "FAILED" };
	va_list args;

	printf("%-8s %-11s ", labels[verdict], topic);
	va_start(args, fmt);
	vprintf(fmt, args);
	va_end(args);
	putchar('\n');
	if (remedy)
		printf("%20s fix: %s\n", "", remedy);
	any_bad |= verdict == BAD;
}

/* Returns the first line of a file in a static buffer, which is empty if it cannot be read. */
static const char *first_line(const char *path)
{
	static char line[128];
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, sizeof(line), file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

static void check_kernel(const struct utsname *system)
{
	if (strcmp(system->machine, "x86_64") || strverscmp(system->release, "6.1") < 0)
		print_finding(BAD, "kernel", "boot Linux 6.1 or later, on x86-64", "Linux %s on %s",
			      system->release, system->machine);
	else
		print_finding(GOOD, "kernel", NULL, "Linux %s on %s", system->release, system->machine);
}

static void check_config(const struct utsname *system)
{
	static const char *const needed[] = {
		"MODULES", "DYNAMIC_FTRACE_WITH_ARGS", "UPROBES", "TRACEPOINTS", "KALLSYMS",
		"MEMCG", "KRETPROBES", "STACKTRACE", "GLOB", "MMU_NOTIFIER",
	};
	bool found[ARRAY_SIZE(needed)] = {}, complete = true;
	char path[PATH_MAX], line[256];
	gzFile config;

	snprintf(path, sizeof(path), "/boot/config-%s", system->release);
	config = gzopen("/proc/config.gz", "re") ?: gzopen(path, "re");
	if (!config) {
		snprintf(path, sizeof(path), "/lib/modules/%s/build/.config", system->release);
		config = gzopen(path, "re");
	}
	if (!config) {
		print_finding(LIMITED, "options", NULL,
			      "not checked: the kernel's configuration is in neither /proc nor /boot");
		return;
	}
	while (gzgets(config, line, sizeof(line))) {
		const char *name = line + strlen("CONFIG_");
		char *value = strstr(line, "=y");

		if (!value || strncmp(line, "CONFIG_", name - line))
			continue;
		*value = '\0';
		if (!strcmp(name, "FPROBE") && strverscmp(system->release, "6.5") >= 0)
			name = "KRETPROBES";	/* fprobe takes their place */
		if (!strcmp(name, "PREEMPT_RT")) {
			print_finding(BAD, "options", "boot a kernel that is built without it",
				      "CONFIG_PREEMPT_RT is not supported");
			complete = false;
		}
		for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
			found[i] |= !strcmp(name, needed[i]);
	}
	gzclose(config);
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (!found[i])
			print_finding(BAD, "options", "boot a kernel that is built with it",
				      "CONFIG_%s is off", needed[i]);
		complete &= found[i];
	}
	if (complete)
		print_finding(GOOD, "options", NULL, "the kernel has all that the module needs");
}

static bool check_privilege(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	struct stat namespace;

	if (!stat("/proc/self/ns/user", &namespace) && namespace.st_ino != INITIAL_USER_NAMESPACE) {
		print_finding(BAD, "privilege", "run tracectl on the host; it can trace into containers",
			      "this is a user namespace, whose CAP_SYS_ADMIN does not count");
		return false;
	}
	syscall(SYS_capget, &header, sets);
	if (!(sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN))) {
		print_finding(BAD, "privilege", "run tracectl as root, with sudo",
			      "CAP_SYS_ADMIN is missing");
		return false;
	}
	print_finding(GOOD, "privilege", NULL, "CAP_SYS_ADMIN");
	return true;
}

static bool check_lockdown(void)
{
	const char *levels = first_line("/sys/kernel/security/lockdown");

	if (strstr(levels, "[confidentiality]")) {
		print_finding(BAD, "lockdown", "boot with lockdown=integrity, or without lockdown",
			      "confidentiality, which forbids tracing");
		return false;
	}
	if (strstr(levels, "[integrity]"))
		print_finding(GOOD, "lockdown", NULL, "integrity: the module must be signed");
	else
		print_finding(GOOD, "lockdown", NULL, *levels ? "none" : "none that securityfs shows");
	return true;
}

#define ENROL		"install the module, sign it, and enrol the key with 'mokutil --import "
#define DKMS_KEY	"/var/lib/dkms/mok.pub"
#define UBUNTU_KEY	"/var/lib/shim-signed/mok/MOK.der"

static const char *signing_remedy(void)
{
	if (!access(DKMS_KEY, F_OK))
		return ENROL DKMS_KEY "'";
	if (!access(UBUNTU_KEY, F_OK))
		return ENROL UBUNTU_KEY "'";
	return ENROL DKMS_KEY "' (on Ubuntu, " UBUNTU_KEY ")";
}

static const char *loading_remedy(void)
{
	if (!strcmp(first_line("/proc/sys/kernel/modules_disabled"), "1"))
		return "kernel.modules_disabled is set; load the module at boot, before it is";
	if (!strcmp(first_line("/sys/module/module/parameters/sig_enforce"), "Y") ||
	    strstr(first_line("/sys/kernel/security/lockdown"), "[integrity]"))
		return signing_remedy();
	return "install tracectl-dkms or run 'make install', then 'modprobe tracectl'";
}

static void check_versions(const struct tctl_module *module)
{
	int order = strverscmp(module->version, tctl_version());

	if (!order)
		print_finding(GOOD, "module", NULL, "version %s, ABI %u, for %s", module->version,
			      module->abi, module->arch);
	else
		print_finding(LIMITED, "module",
			      order < 0 ? "upgrade the module and reload it" : "upgrade the tools",
			      "version %s works with tools of version %s, but only for what both know; it is for %s",
			      module->version, tctl_version(), module->arch);
	if (module->flags & TCTL_MODULE_SLOW_EXITS)
		print_finding(LIMITED, "exits", "use --entry-only, or a kernel with CONFIG_FPROBE",
			      "each kernel function's exit takes milliseconds to switch on and off");
}

static void check_module(bool allowed)
{
	struct tctl *tctl = allowed ? tctl_connect(NULL) : NULL;

	if (tctl) {
		check_versions(tctl_module(tctl));
		tctl_disconnect(tctl);
	} else if (access("/sys/module/tracectl", F_OK)) {
		print_finding(allowed ? BAD : LIMITED, "module", loading_remedy(), "not loaded");
	} else if (access(TRACECTL_DEVICE, F_OK)) {
		print_finding(BAD, "module", "mount devtmpfs on /dev, or pass the device to the container",
			      "loaded, but there is no " TRACECTL_DEVICE);
	} else if (allowed) {
		print_finding(BAD, "module", NULL, "%s", tctl_last_error()->message);
	} else {
		print_finding(GOOD, "module", NULL, "loaded");
	}
}

/* Checks what only rules for kernel functions need. */
static void check_kernel_rules(void)
{
	if (!strcmp(first_line("/proc/sys/kernel/ftrace_enabled"), "0"))
		print_finding(LIMITED, "ftrace", "sysctl kernel.ftrace_enabled=1",
			      "switched off, so k: rules give no events");
	if (!strcmp(first_line("/proc/sys/kernel/kptr_restrict"), "2"))
		print_finding(LIMITED, "symbols", "sysctl kernel.kptr_restrict=1",
			      "the kernel hides its addresses even from root, so k: rules may fail");
	if (access("/sys/kernel/btf/vmlinux", F_OK))
		print_finding(LIMITED, "prototypes", "name the fields, or build with CONFIG_DEBUG_INFO_BTF",
			      "the kernel has no BTF, so k:NAME(*) does not work");
}

int cmd_doctor(int argc, char **argv)
{
	struct request request;
	struct utsname system;
	int status = request_parse(&request, &(struct syntax){}, argc, argv);
	bool allowed;

	request_free(&request);
	if (status)
		return status;
	uname(&system);
	check_kernel(&system);
	check_config(&system);
	allowed = check_privilege();
	allowed &= check_lockdown();
	check_module(allowed);
	check_kernel_rules();
	return any_bad ? EXIT_FAILURE : EXIT_SUCCESS;
}
