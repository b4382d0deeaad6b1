// SPDX-License-Identifier: GPL-2.0-only
/*
 * floor FILE PID <OFFSETS: prints the nanoseconds that the kernel takes to
 * put uprobes there. Nothing is looked up and nothing vetted: this is one
 * system call, which links an empty BPF program to all of them.
 */
#include <err.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"

#define MAX_OFFSETS	10000

/* From Linux 6.6, which is newer than Debian 12's headers. */
#define ATTACH_UPROBE_MULTI	48

struct uprobe_multi_attr {
	__u32 prog_fd, target_fd, attach_type, link_flags;
	__u64 path, offsets, ref_ctr_offsets, cookies;
	__u32 count, flags, pid, pad;
};

static int load_empty_program(void)
{
	static const struct bpf_insn program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr attr;
	int fd;

	attr.prog_type = BPF_PROG_TYPE_KPROBE;
	attr.expected_attach_type = ATTACH_UPROBE_MULTI;
	attr.insns = (unsigned long)program;
	attr.insn_cnt = sizeof(program) / sizeof(*program);
	attr.license = (unsigned long)"GPL";
	fd = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
	if (fd < 0)
		err(1, "loading a BPF program");
	return fd;
}

int main(int argc, char **argv)
{
	static unsigned long offsets[MAX_OFFSETS];
	struct uprobe_multi_attr attr = {
		.attach_type = ATTACH_UPROBE_MULTI,
		.offsets = (unsigned long)offsets,
	};
	long start;

	if (argc != 3)
		errx(2, "usage: floor FILE PID <OFFSETS");
	attr.path = (unsigned long)argv[1];
	attr.pid = atoi(argv[2]);
	attr.prog_fd = load_empty_program();
	while (attr.count < MAX_OFFSETS && scanf("%lu", &offsets[attr.count]) == 1)
		attr.count++;

	start = now();
	if (syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr)) < 0)
		err(1, "linking uprobes");
	printf("%ld\n", now() - start);
	return 0;
}
