// SPDX-License-Identifier: GPL-2.0-only
/*
 * The fields that a system call shows by default.
 *
 * The kernel gives the name and the type of each parameter. It does not say which pointer
 * goes with which length, nor what a call writes, so a table here does that for the common
 * calls. What a call writes becomes a further field, which is read at the exit.
 *
 * A field may start from another one of the same call, which FIELD0 + n names by its place
 * in the array. The rule's compiler puts them in the order that the module needs.
 */
#include <stdio.h>

#include "symbols/arch/syscall.h"
#include "symbols/resolve/arguments.h"
#include "symbols/resolve/syscall.h"
#include "symbols/types/syscall_constants.h"

#define PATH_SIZE	TRACECTL_MAX_LENGTH
#define BUFFER_SIZE	64
#define MAX_FIELDS	16

enum pointee {
	STRING_IN,	/* although it is not declared const */
	BUFFER_IN,
	VECTOR_IN,
	SOCKADDR_IN,
	STRING_OUT,
	BUFFER_OUT,	/* the result is its length */
	PATH_OUT,	/* likewise */
	SOCKADDR_OUT,	/* its length is written too */
	FD_PAIR_OUT,
};

/* Parameters go by their places, from 0, which are ABI as their names are not. */
static const struct pointer_param {
	const char *call;
	enum pointee pointee;
	uint8_t pointer, length;
	const char *name;	/* of the field at the exit */
} pointer_params[] = {
	{ "mount", STRING_IN, .pointer = 0 },
	{ "mount", STRING_IN, .pointer = 1 },
	{ "mount", STRING_IN, .pointer = 2 },
	{ "umount2", STRING_IN, .pointer = 0 },
	{ "utime", STRING_IN, .pointer = 0 },
	{ "utimes", STRING_IN, .pointer = 0 },
	{ "write", BUFFER_IN, .pointer = 1, .length = 2 },
	{ "pwrite64", BUFFER_IN, .pointer = 1, .length = 2 },
	{ "sendto", BUFFER_IN, .pointer = 1, .length = 2 },
	{ "mq_timedsend", BUFFER_IN, .pointer = 1, .length = 2 },
	{ "sethostname", BUFFER_IN, .pointer = 0, .length = 1 },
	{ "setdomainname", BUFFER_IN, .pointer = 0, .length = 1 },
	{ "setxattr", BUFFER_IN, .pointer = 2, .length = 3 },
	{ "lsetxattr", BUFFER_IN, .pointer = 2, .length = 3 },
	{ "fsetxattr", BUFFER_IN, .pointer = 2, .length = 3 },
	{ "execve", VECTOR_IN, .pointer = 1 },
	{ "execveat", VECTOR_IN, .pointer = 2 },
	{ "bind", SOCKADDR_IN, .pointer = 1, .length = 2 },
	{ "connect", SOCKADDR_IN, .pointer = 1, .length = 2 },
	{ "sendto", SOCKADDR_IN, .pointer = 4, .length = 5 },
	{ "getcwd", STRING_OUT, .pointer = 0, .name = "path" },
	{ "read", BUFFER_OUT, .pointer = 1, .name = "data" },
	{ "pread64", BUFFER_OUT, .pointer = 1, .name = "data" },
	{ "recvfrom", BUFFER_OUT, .pointer = 1, .name = "data" },
	{ "readlink", PATH_OUT, .pointer = 1, .name = "target" },
	{ "readlinkat", PATH_OUT, .pointer = 2, .name = "target" },
	{ "accept", SOCKADDR_OUT, .pointer = 1, .length = 2, .name = "peer" },
	{ "accept4", SOCKADDR_OUT, .pointer = 1, .length = 2, .name = "peer" },
	{ "getpeername", SOCKADDR_OUT, .pointer = 1, .length = 2, .name = "peer" },
	{ "getsockname", SOCKADDR_OUT, .pointer = 1, .length = 2, .name = "local" },
	{ "recvfrom", SOCKADDR_OUT, .pointer = 4, .length = 5, .name = "peer" },
	{ "pipe", FD_PAIR_OUT, .pointer = 0 },
	{ "pipe2", FD_PAIR_OUT, .pointer = 0 },
	{ "socketpair", FD_PAIR_OUT, .pointer = 3 },
};

struct fields {
	struct tracectl_field v[MAX_FIELDS];
	size_t n;
};

static uint8_t field_reg(unsigned int index)
{
	return TRACECTL_REG_FIELD0 + index;
}

/* Returns the register by which other fields can start from the new one. */
static uint8_t add_exit_field(struct fields *fields, const char *name, struct tracectl_field field)
{
	field.flags |= TRACECTL_FIELD_AT_EXIT | (name ? 0 : TRACECTL_FIELD_HIDDEN);
	snprintf(field.name, sizeof(field.name), "%s", name ?: "");
	fields->v[fields->n] = field;
	return field_reg(fields->n++);
}

static struct tracectl_field number_in(uint8_t reg)
{
	return (struct tracectl_field){
		.base = reg, .index = TRACECTL_REG_NONE, .type = TRACECTL_TYPE_SIGNED, .size = 8,
	};
}

static struct tracectl_field int_at(uint8_t base, uint8_t index, int64_t offset)
{
	return (struct tracectl_field){
		.base = base, .index = index, .value = offset, .loads = 1,
		.type = TRACECTL_TYPE_SIGNED, .size = sizeof(int), .flags = TRACECTL_FIELD_EXTEND,
	};
}

/* @length is the register that has the length, or NONE. */
static struct tracectl_field data_at(uint8_t base, uint8_t length, enum tracectl_type type,
				     unsigned int size)
{
	return (struct tracectl_field){
		.base = base, .index = length, .type = type, .size = size,
		.flags = length == TRACECTL_REG_NONE ? 0 : TRACECTL_FIELD_LENGTH,
	};
}

/*
 * A call that fails writes nothing, and what its buffer held before must not be shown as its
 * result. This gives a number that is 0 after a success, and after a failure is so large
 * that nothing can be read at an address to which it is added: the result's sign, moved to
 * the highest byte.
 */
static uint8_t add_failure_offset(struct fields *fields)
{
	struct tracectl_field sign = number_in(sym_syscall_result_reg()), offset;

	sign.flags = TRACECTL_FIELD_BITS;
	sign.index = 63;
	sign.scale = 1;
	offset = number_in(add_exit_field(fields, NULL, sign));
	offset.flags = TRACECTL_FIELD_SWAP;
	return add_exit_field(fields, NULL, offset);
}

static void show_input(struct tracectl_field *field, const struct pointer_param *param)
{
	bool has_length = param->pointee == BUFFER_IN || param->pointee == SOCKADDR_IN;
	struct tracectl_field data = data_at(field->base,
					     has_length ? field_reg(param->length) : TRACECTL_REG_NONE,
					     TRACECTL_TYPE_STR, has_length ? BUFFER_SIZE : PATH_SIZE);

	if (param->pointee == VECTOR_IN)
		data.flags |= TRACECTL_FIELD_VECTOR;
	if (param->pointee == SOCKADDR_IN) {
		data.type = TRACECTL_TYPE_SOCKADDR;
		data.size = TRACECTL_SOCKADDR_SIZE;
	}
	memcpy(data.name, field->name, sizeof(data.name));
	*field = data;
}

static void show_output(struct fields *fields, const struct pointer_param *param)
{
	uint8_t pointer = field_reg(param->pointer), length, offset;
	struct tracectl_field field;

	if (param->pointee == BUFFER_OUT || param->pointee == PATH_OUT) {
		length = add_exit_field(fields, NULL, number_in(sym_syscall_result_reg()));
		add_exit_field(fields, param->name,
			       data_at(pointer, length, TRACECTL_TYPE_STR,
				       param->pointee == PATH_OUT ? PATH_SIZE : BUFFER_SIZE));
		return;
	}

	offset = add_failure_offset(fields);
	if (param->pointee == FD_PAIR_OUT) {
		add_exit_field(fields, "fd0", int_at(pointer, offset, 0));
		add_exit_field(fields, "fd1", int_at(pointer, offset, sizeof(int)));
	} else if (param->pointee == SOCKADDR_OUT) {
		length = add_exit_field(fields, NULL, int_at(field_reg(param->length), offset, 0));
		add_exit_field(fields, param->name,
			       data_at(pointer, length, TRACECTL_TYPE_SOCKADDR, TRACECTL_SOCKADDR_SIZE));
	} else {
		field = data_at(pointer, TRACECTL_REG_NONE, TRACECTL_TYPE_STR, PATH_SIZE);
		field.index = offset;
		add_exit_field(fields, param->name, field);
	}
}

static bool is_one_of(const char *name, const char *const *names, size_t count)
{
	while (count--)
		if (!strcmp(name, names[count]))
			return true;
	return false;
}

/* The kernel declares most addresses as unsigned long. */
static bool holds_address(const struct tracectl_field *field)
{
	static const char *const names[] = {
		"addr", "new_addr", "start", "brk", "newsp", "tls", "arg", "arg2", "arg3", "arg4", "arg5",
	};

	return field->type == TRACECTL_TYPE_UNSIGNED && field->size == sizeof(uint64_t) &&
	       is_one_of(field->name, names, ARRAY_SIZE(names));
}

static void refine_fields(const struct sym_syscall *call, struct fields *fields)
{
	for (struct tracectl_field *field = fields->v; field < fields->v + fields->n; field++) {
		if (field->type == TRACECTL_TYPE_STR)
			field->size = PATH_SIZE;
		else if (holds_address(field))
			field->type = TRACECTL_TYPE_HEX;
	}
	for (size_t i = 0; i < ARRAY_SIZE(pointer_params); i++) {
		const struct pointer_param *param = &pointer_params[i];

		if (strcmp(param->call, call->name) || param->pointer >= call->nr_params ||
		    param->length >= call->nr_params)
			continue;
		if (param->pointee < STRING_OUT)
			show_input(&fields->v[param->pointer], param);
		else
			show_output(fields, param);
	}
}

static const struct sym_type *type_named(struct sym_context *ctx, struct table *types,
					 const char *text)
{
	uint64_t key = table_string_key(text, strlen(text));
	const struct sym_type *type = table_find(types, key);

	if (type)
		return type;
	type = sym_btf_type_named(ctx, NULL, text);
	if (!type && strchr(text, '*'))
		type = sym_btf_type_named(ctx, NULL, "void *");
	if (type)
		sym_table_put(ctx, types, key, (void *)type);
	return type;
}

/* Many calls declare a descriptor as unsigned, but programs pass -1, and all use an int. */
static const struct sym_type *param_type(struct sym_context *ctx, struct table *types,
					 const struct sym_syscall *call, int n)
{
	static const char *const descriptors[] = { "fd", "oldfd", "newfd" };
	const char *name = call->params[n].name;
	const struct sym_type *type = type_named(ctx, types,
						 is_one_of(name, descriptors, ARRAY_SIZE(descriptors)) ?
						 "int" : call->params[n].type);

	return type ? sym_syscall_param_type(ctx, call->name, name, type) : NULL;
}

static const struct sym_type *number_type(struct sym_context *ctx, struct table *types,
					  const struct sym_syscalls *list, const struct sym_syscall *call)
{
	const struct sym_type *type = type_named(ctx, types, "int");
	DECLARE_VECTOR(struct sym_enumerator, names) = { 0 };
	const struct sym_compat_syscall *compat;

	if (!type || call->kind != SYM_SYSCALL_COMPAT)
		return type;
	sym_for_each(compat, &list->compat)
		sym_append(ctx, &names, (struct sym_enumerator){
			.name = compat->name, .value = compat->number,
		});
	return sym_enum_like(ctx, type, names.v, names.n);
}

/* The number is the last parameter, so that argN is as in any call, but it is shown first. */
static void show_number_first(struct fields *fields)
{
	for (size_t i = 0; i < SYM_SYSCALL_PARAMS; i++) {
		fields->v[fields->n++] = fields->v[i];
		fields->v[i].flags |= TRACECTL_FIELD_HIDDEN;
	}
}

const struct sym_args *sym_syscall_args(struct sym_context *ctx, const struct sym_syscalls *list,
					const struct sym_syscall *call, struct table *types)
{
	size_t count = call->nr_params < 0 ? SYM_SYSCALL_PARAMS : call->nr_params;
	struct sym_typed_arg params[SYM_SYSCALL_PARAMS + 1];
	struct fields fields;
	struct sym_args *args;

	for (size_t i = 0; i < count; i++)
		params[i] = (struct sym_typed_arg){
			.name = call->nr_params < 0 ? sym_format(ctx, "arg%zu", i + 1) :
						      call->params[i].name,
			.type = call->nr_params < 0 ? NULL : param_type(ctx, types, call, i),
			.place = { .base = sym_syscall_arg_reg(i), .index = TRACECTL_REG_NONE },
		};
	if (call->kind != SYM_SYSCALL_NATIVE)
		params[count++] = (struct sym_typed_arg){
			.name = "nr",
			.type = number_type(ctx, types, list, call),
			.place = { .base = sym_syscall_number_reg(), .index = TRACECTL_REG_NONE },
		};
	args = sym_typed_args(ctx, NULL, params, count, type_named(ctx, types, "long"));
	if (!args)
		return NULL;
	args->names->site = call->name;

	fields.n = count;
	for (size_t i = 0; i < count; i++)
		fields.v[i] = args->params[i];
	if (call->kind != SYM_SYSCALL_NATIVE)
		show_number_first(&fields);
	else if (call->nr_params > 0)
		refine_fields(call, &fields);
	args->params = sym_copy(ctx, fields.v, fields.n * sizeof(*fields.v));
	args->nr_params = args->params ? fields.n : 0;
	args->obstacles = NULL;
	args->returned.field.type = TRACECTL_TYPE_ERRNO;
	return args;
}
