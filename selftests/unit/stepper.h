/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs a program with ptrace, and reads the fields of compiled rules at their sites as
 * uapi/rule.h defines. A test can so hold a rule against a running program without the module.
 */
#ifndef STEPPER_H
#define STEPPER_H

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "lib/rule/rule.h"
#include "symbols/base/context.h"

struct stop {
	uint64_t offset, address;
	uint8_t byte;		/* that the breakpoint has replaced */
	const char *name;
	struct program program;
	FILE *out;		/* gets "NAME VALUE..." for each hit, where a value may be "null" */
};

struct stepper {
	pid_t pid;
	struct user_regs_struct regs;
	DECLARE_VECTOR(struct stop *, stops);
	uint64_t values[TRACECTL_MAX_FIELDS];
	bool known[TRACECTL_MAX_FIELDS];
};

static bool read_register(const struct stepper *s, unsigned int reg, uint64_t *value)
{
	const struct user_regs_struct *r = &s->regs;
	const uint64_t general[] = {
		r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi, r->r8, r->r9, r->r10,
		r->r11, r->r12, r->r13, r->r14, r->r15, r->rip,
	};

	*value = reg < ARRAY_SIZE(general) ? general[reg] : reg == TRACECTL_REG_FS_BASE ? r->fs_base : 0;
	if (reg - TRACECTL_REG_FIELD0 < TRACECTL_MAX_FIELDS) {
		*value = s->values[reg - TRACECTL_REG_FIELD0];
		return s->known[reg - TRACECTL_REG_FIELD0];
	}
	assert_false(reg >= TRACECTL_REG_XMM0 && reg < TRACECTL_REG_FS_BASE);
	return reg != TRACECTL_REG_UNKNOWN;
}

static bool read_field(const struct stepper *s, const struct tracectl_field *field, uint64_t *value)
{
	bool has_bits = field->flags & TRACECTL_FIELD_BITS;
	unsigned int unused = 64 - (has_bits ? field->scale : 8 * field->size);
	uint64_t v, index = 0;

	if (!read_register(s, field->base, &v) || (!has_bits && !read_register(s, field->index, &index)))
		return false;
	v += (has_bits ? 0 : index << field->scale) + field->value;
	for (int i = 0; i < field->loads; i++) {
		errno = 0;
		v = ptrace(PTRACE_PEEKDATA, s->pid, v, 0) + field->offset[i];
		if (errno)
			return false;
	}
	v = v >> (has_bits ? field->index : 0) << unused;
	*value = field->flags & TRACECTL_FIELD_EXTEND ? (uint64_t)((int64_t)v >> unused) : v >> unused;
	return true;
}

static void report_hit(struct stepper *s, const struct stop *stop)
{
	fputs(stop->name, stop->out);
	for (unsigned int i = 0; i < stop->program.nr_fields; i++) {
		const struct tracectl_field *field = &stop->program.fields[i];

		s->known[i] = read_field(s, field, &s->values[i]);
		if (!(field->flags & TRACECTL_FIELD_HIDDEN))
			fprintf(stop->out, s->known[i] ? " %ld" : " null", s->values[i]);
	}
	fputc('\n', stop->out);
}

static uint8_t swap_byte(pid_t pid, uint64_t address, uint8_t byte)
{
	unsigned long word = ptrace(PTRACE_PEEKTEXT, pid, address, 0);

	assert_int_equal(ptrace(PTRACE_POKETEXT, pid, address, (word & ~0xffUL) | byte), 0);
	return word;
}

/* Returns false once the program has ended. Go's runtime does without the signals it misses. */
static bool run_to_trap(pid_t pid, enum __ptrace_request how)
{
	int status;

	do {
		assert_int_equal(ptrace(how, pid, 0, 0), 0);
		assert_int_equal(waitpid(pid, &status, 0), pid);
	} while (WIFSTOPPED(status) && WSTOPSIG(status) == SIGURG);
	assert_true(WIFSTOPPED(status) ? WSTOPSIG(status) == SIGTRAP : !status);
	return WIFSTOPPED(status);
}

static void set_breakpoints(struct stepper *s)
{
	struct sym_context *ctx = sym_context_new();
	const struct sym_mapping *mappings;
	struct stop **stop;
	size_t count;

	/* Nothing but the program and the loader is mapped yet, and the program comes first. */
	assert_int_equal(sym_mappings(ctx, s->pid, &mappings, &count), 0);
	sym_for_each(stop, &s->stops) {
		(*stop)->address = mappings->start + (*stop)->offset - mappings->offset;
		(*stop)->byte = ptrace(PTRACE_PEEKTEXT, s->pid, (*stop)->address, 0);
	}
	sym_for_each(stop, &s->stops)
		swap_byte(s->pid, (*stop)->address, 0xcc);
	sym_context_free(ctx);
}

static void run_with_stops(struct stepper *s, const char *path, FILE *output)
{
	struct stop **stop;
	int status;

	s->pid = fork();
	if (!s->pid) {
		dup2(fileno(output), STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl(path, path, NULL);
		_exit(127);
	}
	assert_int_equal(waitpid(s->pid, &status, 0), s->pid);
	assert_true(WIFSTOPPED(status));
	ptrace(PTRACE_SETOPTIONS, s->pid, 0, PTRACE_O_EXITKILL);
	set_breakpoints(s);
	while (run_to_trap(s->pid, PTRACE_CONT)) {
		assert_int_equal(ptrace(PTRACE_GETREGS, s->pid, 0, &s->regs), 0);
		s->regs.rip--;
		sym_for_each(stop, &s->stops) {
			if ((*stop)->address != s->regs.rip)
				continue;
			report_hit(s, *stop);
			swap_byte(s->pid, s->regs.rip, (*stop)->byte);
		}
		assert_int_equal(ptrace(PTRACE_SETREGS, s->pid, 0, &s->regs), 0);
		assert_true(run_to_trap(s->pid, PTRACE_SINGLESTEP));
		swap_byte(s->pid, s->regs.rip, 0xcc);
	}
}

#endif /* STEPPER_H */
