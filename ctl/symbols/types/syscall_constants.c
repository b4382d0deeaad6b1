// SPDX-License-Identifier: GPL-2.0-only
/*
 * The flags and constants of the common system calls. They are macros, of which the kernel
 * keeps no record, but they are also its ABI and never change. Each set is presented as an
 * enum, so that readers show the names and predicates can use them. A value that is newer
 * than this file is shown as a number.
 */
#include <fnmatch.h>
#include <linux/fcntl.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "symbols/types/node.h"
#include "symbols/types/syscall_constants.h"

#define PART(name, mask)	{ #name, name, mask, TRACECTL_LABEL_NAME }
#define FLAG(name)		{ #name, name, name, TRACECTL_LABEL_NAME }
#define WHOLE(name)		{ #name, name, 0, TRACECTL_LABEL_NAME }

#define SOCKET_TYPE_MASK	0xf
#define FUTEX_OP_MASK		0x7f

static const struct sym_enumerator directory_fds[] = { WHOLE(AT_FDCWD) };

static const struct sym_enumerator modes[] = { { "", 0, UINT16_MAX, TRACECTL_LABEL_OCTAL } };

static const struct sym_enumerator open_flags[] = {
	PART(O_RDONLY, O_ACCMODE), PART(O_WRONLY, O_ACCMODE), PART(O_RDWR, O_ACCMODE),
	FLAG(O_CREAT), FLAG(O_EXCL), FLAG(O_NOCTTY), FLAG(O_TRUNC), FLAG(O_APPEND),
	FLAG(O_NONBLOCK), FLAG(O_SYNC), FLAG(O_DSYNC), FLAG(O_DIRECT), FLAG(O_LARGEFILE),
	FLAG(O_NOFOLLOW), FLAG(O_NOATIME), FLAG(O_CLOEXEC), FLAG(O_PATH), FLAG(O_TMPFILE),
	FLAG(O_DIRECTORY),
};

static const struct sym_enumerator fd_flags[] = {
	FLAG(O_NONBLOCK), FLAG(O_DIRECT), FLAG(O_CLOEXEC),
};

static const struct sym_enumerator at_flags[] = {
	FLAG(AT_SYMLINK_NOFOLLOW), FLAG(AT_SYMLINK_FOLLOW), FLAG(AT_NO_AUTOMOUNT),
	FLAG(AT_EMPTY_PATH),
};

static const struct sym_enumerator unlink_flags[] = { FLAG(AT_REMOVEDIR) };

static const struct sym_enumerator access_modes[] = {
	WHOLE(F_OK), FLAG(R_OK), FLAG(W_OK), FLAG(X_OK),
};

static const struct sym_enumerator whences[] = {
	WHOLE(SEEK_SET), WHOLE(SEEK_CUR), WHOLE(SEEK_END), WHOLE(SEEK_DATA), WHOLE(SEEK_HOLE),
};

static const struct sym_enumerator fcntl_commands[] = {
	WHOLE(F_DUPFD), WHOLE(F_GETFD), WHOLE(F_SETFD), WHOLE(F_GETFL), WHOLE(F_SETFL),
	WHOLE(F_GETLK), WHOLE(F_SETLK), WHOLE(F_SETLKW), WHOLE(F_SETOWN), WHOLE(F_GETOWN),
	WHOLE(F_OFD_GETLK), WHOLE(F_OFD_SETLK), WHOLE(F_OFD_SETLKW), WHOLE(F_DUPFD_CLOEXEC),
	WHOLE(F_SETPIPE_SZ), WHOLE(F_GETPIPE_SZ), WHOLE(F_ADD_SEALS), WHOLE(F_GET_SEALS),
};

static const struct sym_enumerator ioctl_commands[] = { { "", 0, UINT32_MAX, TRACECTL_LABEL_HEX } };

static const struct sym_enumerator protections[] = {
	WHOLE(PROT_NONE), FLAG(PROT_READ), FLAG(PROT_WRITE), FLAG(PROT_EXEC),
};

static const struct sym_enumerator map_flags[] = {
	PART(MAP_SHARED, MAP_TYPE), PART(MAP_PRIVATE, MAP_TYPE), PART(MAP_SHARED_VALIDATE, MAP_TYPE),
	FLAG(MAP_FIXED), FLAG(MAP_ANONYMOUS), FLAG(MAP_NORESERVE), FLAG(MAP_POPULATE),
	FLAG(MAP_GROWSDOWN), FLAG(MAP_DENYWRITE), FLAG(MAP_LOCKED), FLAG(MAP_STACK),
	FLAG(MAP_HUGETLB), FLAG(MAP_FIXED_NOREPLACE),
};

static const struct sym_enumerator advices[] = {
	WHOLE(MADV_NORMAL), WHOLE(MADV_RANDOM), WHOLE(MADV_SEQUENTIAL), WHOLE(MADV_WILLNEED),
	WHOLE(MADV_DONTNEED), WHOLE(MADV_FREE), WHOLE(MADV_REMOVE), WHOLE(MADV_DONTFORK),
	WHOLE(MADV_HUGEPAGE), WHOLE(MADV_NOHUGEPAGE), WHOLE(MADV_DONTDUMP),
};

static const struct sym_enumerator signals[] = {
	WHOLE(SIGHUP), WHOLE(SIGINT), WHOLE(SIGQUIT), WHOLE(SIGILL), WHOLE(SIGTRAP), WHOLE(SIGABRT),
	WHOLE(SIGBUS), WHOLE(SIGFPE), WHOLE(SIGKILL), WHOLE(SIGUSR1), WHOLE(SIGSEGV), WHOLE(SIGUSR2),
	WHOLE(SIGPIPE), WHOLE(SIGALRM), WHOLE(SIGTERM), WHOLE(SIGSTKFLT), WHOLE(SIGCHLD),
	WHOLE(SIGCONT), WHOLE(SIGSTOP), WHOLE(SIGTSTP), WHOLE(SIGTTIN), WHOLE(SIGTTOU), WHOLE(SIGURG),
	WHOLE(SIGXCPU), WHOLE(SIGXFSZ), WHOLE(SIGVTALRM), WHOLE(SIGPROF), WHOLE(SIGWINCH),
	WHOLE(SIGIO), WHOLE(SIGPWR), WHOLE(SIGSYS),
};

static const struct sym_enumerator mask_changes[] = {
	WHOLE(SIG_BLOCK), WHOLE(SIG_UNBLOCK), WHOLE(SIG_SETMASK),
};

static const struct sym_enumerator clone_flags[] = {
	FLAG(CLONE_VM), FLAG(CLONE_FS), FLAG(CLONE_FILES), FLAG(CLONE_SIGHAND), FLAG(CLONE_PIDFD),
	FLAG(CLONE_VFORK), FLAG(CLONE_PARENT), FLAG(CLONE_THREAD), FLAG(CLONE_NEWNS),
	FLAG(CLONE_SYSVSEM), FLAG(CLONE_SETTLS), FLAG(CLONE_PARENT_SETTID),
	FLAG(CLONE_CHILD_CLEARTID), FLAG(CLONE_CHILD_SETTID), FLAG(CLONE_NEWCGROUP),
	FLAG(CLONE_NEWUTS), FLAG(CLONE_NEWIPC), FLAG(CLONE_NEWUSER), FLAG(CLONE_NEWPID),
	FLAG(CLONE_NEWNET), PART(SIGCHLD, CSIGNAL),
};

static const struct sym_enumerator wait_options[] = {
	FLAG(WNOHANG), FLAG(WEXITED), FLAG(WSTOPPED), FLAG(WCONTINUED), FLAG(WNOWAIT), FLAG(__WALL),
};

static const struct sym_enumerator futex_ops[] = {
	PART(FUTEX_WAIT, FUTEX_OP_MASK), PART(FUTEX_WAKE, FUTEX_OP_MASK),
	PART(FUTEX_REQUEUE, FUTEX_OP_MASK), PART(FUTEX_CMP_REQUEUE, FUTEX_OP_MASK),
	PART(FUTEX_WAKE_OP, FUTEX_OP_MASK), PART(FUTEX_LOCK_PI, FUTEX_OP_MASK),
	PART(FUTEX_UNLOCK_PI, FUTEX_OP_MASK), PART(FUTEX_WAIT_BITSET, FUTEX_OP_MASK),
	PART(FUTEX_WAKE_BITSET, FUTEX_OP_MASK), FLAG(FUTEX_PRIVATE_FLAG), FLAG(FUTEX_CLOCK_REALTIME),
};

static const struct sym_enumerator clocks[] = {
	WHOLE(CLOCK_REALTIME), WHOLE(CLOCK_MONOTONIC), WHOLE(CLOCK_PROCESS_CPUTIME_ID),
	WHOLE(CLOCK_THREAD_CPUTIME_ID), WHOLE(CLOCK_MONOTONIC_RAW), WHOLE(CLOCK_BOOTTIME),
};

static const struct sym_enumerator resources[] = {
	WHOLE(RLIMIT_CPU), WHOLE(RLIMIT_FSIZE), WHOLE(RLIMIT_DATA), WHOLE(RLIMIT_STACK),
	WHOLE(RLIMIT_CORE), WHOLE(RLIMIT_NPROC), WHOLE(RLIMIT_NOFILE), WHOLE(RLIMIT_MEMLOCK),
	WHOLE(RLIMIT_AS),
};

static const struct sym_enumerator families[] = {
	WHOLE(AF_UNIX), WHOLE(AF_INET), WHOLE(AF_INET6), WHOLE(AF_NETLINK), WHOLE(AF_PACKET),
	WHOLE(AF_VSOCK),
};

static const struct sym_enumerator socket_types[] = {
	PART(SOCK_STREAM, SOCKET_TYPE_MASK), PART(SOCK_DGRAM, SOCKET_TYPE_MASK),
	PART(SOCK_RAW, SOCKET_TYPE_MASK), PART(SOCK_SEQPACKET, SOCKET_TYPE_MASK),
	FLAG(SOCK_CLOEXEC), FLAG(SOCK_NONBLOCK),
};

static const struct sym_enumerator message_flags[] = {
	FLAG(MSG_OOB), FLAG(MSG_PEEK), FLAG(MSG_TRUNC), FLAG(MSG_DONTWAIT), FLAG(MSG_WAITALL),
	FLAG(MSG_ERRQUEUE), FLAG(MSG_NOSIGNAL), FLAG(MSG_MORE), FLAG(MSG_CMSG_CLOEXEC),
};

#define SET(calls, params, constants) { calls, params, constants, ARRAY_SIZE(constants) }

/* The first that matches applies. The patterns are those of fnmatch() with FNM_EXTMATCH. */
static const struct constant_set {
	const char *calls, *params;
	const struct sym_enumerator *constants;
	size_t count;
} sets[] = {
	SET("*", "*dfd", directory_fds),
	SET("execveat", "fd", directory_fds),
	SET("@(open|openat|open_by_handle_at)", "flags", open_flags),
	SET("@(pipe2|dup3)", "flags", fd_flags),
	SET("@(newfstatat|statx|linkat|fchownat|utimensat|execveat)", "flag*", at_flags),
	SET("unlinkat", "flag", unlink_flags),
	SET("*access*", "mode", access_modes),
	SET("umask", "mask", modes),
	SET("lseek", "whence", whences),
	SET("fcntl", "cmd", fcntl_commands),
	SET("ioctl", "cmd", ioctl_commands),
	SET("*", "prot", protections),
	SET("mmap", "flags", map_flags),
	SET("*madvise", "behavior", advices),
	SET("!(rseq)", "sig", signals),
	SET("rt_sigprocmask", "how", mask_changes),
	SET("*", "clone_flags", clone_flags),
	SET("unshare", "unshare_flags", clone_flags),
	SET("wait*", "options", wait_options),
	SET("futex", "op", futex_ops),
	SET("*", "which_clock", clocks),
	SET("*", "resource", resources),
	SET("socket*", "family", families),
	SET("socket*", "type", socket_types),
	SET("accept4", "flags", socket_types),
	SET("@(send|recv)*", "flags", message_flags),
};

const struct sym_type *sym_enum_like(struct sym_context *ctx, const struct sym_type *like,
				     const struct sym_enumerator *constants, size_t count)
{
	struct sym_node *node = sym_alloc(ctx, sizeof(*node));

	if (!node)
		return like;
	node->type = *like;
	node->type.kind = SYM_TYPE_ENUM;
	node->has_enumerators = true;
	node->enumerators.v = (struct sym_enumerator *)constants;
	node->enumerators.n = count;
	return &node->type;
}

const struct sym_type *sym_syscall_param_type(struct sym_context *ctx, const char *call,
					      const char *param, const struct sym_type *type)
{
	if (type->kind != SYM_TYPE_INTEGER)
		return type;
	for (const struct constant_set *set = sets; set < sets + ARRAY_SIZE(sets); set++)
		if (!fnmatch(set->params, param, 0) && !fnmatch(set->calls, call, FNM_EXTMATCH))
			return sym_enum_like(ctx, type, set->constants, set->count);
	/* Of all the parameters of that name, only a umode_t is so short. */
	if (!strcmp(param, "mode") && type->size == sizeof(uint16_t))
		return sym_enum_like(ctx, type, modes, ARRAY_SIZE(modes));
	return type;
}
