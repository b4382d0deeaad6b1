// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: deny_mmap PID
 *
 * A security module, in BPF, that refuses every new mapping of one process.
 * Prints "ready", and stays in force until its input ends.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_pid_tgid },
		{ .code = BPF_ALU64 | BPF_RSH | BPF_K, .imm = 32 },
		{ .code = BPF_JMP | BPF_JEQ | BPF_K, .off = 2, .imm = argc == 2 ? atoi(argv[1]) : -1 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 0 },
		{ .code = BPF_JMP | BPF_EXIT },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = -EACCES },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	struct bpf_prog_load_opts opts = {
		.sz = sizeof(opts), .expected_attach_type = BPF_LSM_MAC,
		.attach_btf_id = libbpf_find_vmlinux_btf_id("mmap_file", BPF_LSM_MAC),
	};
	int program = bpf_prog_load(BPF_PROG_TYPE_LSM, "deny_mmap", "GPL", code,
				    sizeof(code) / sizeof(*code), &opts);
	char byte;

	if (program < 0 || bpf_raw_tracepoint_open(NULL, program) < 0)
		err(1, "cannot attach to the hook mmap_file");
	return write(1, "ready\n", 6) < 0 || read(0, &byte, 1) < 0;
}
