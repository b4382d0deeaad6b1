// SPDX-License-Identifier: GPL-2.0-only
/*
 * The processes from which a rule is bound to files: the session's scope now,
 * with the batch's attaches, detaches and hand-overs played over it.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/control/batch.h"

struct member {
	enum tctl_scope_kind kind;
	pid_t pid;
	char *path;		/* the cgroup, or the program that @pid will run */
};

/* For the operations from @first to @last that name @session. */
struct binding {
	struct binding *next;
	char session[TRACECTL_MAX_SESSION + 1];
	int first, last;
	struct member *members;
	size_t nr_members, members_capacity;
	pid_t *pids;
	size_t pids_capacity;
	struct sym_scope scope;
};

static int join(void *context, const struct tctl_scope *scope)
{
	struct binding *binding = context;
	struct member member = { .kind = scope->kind, .pid = scope->pid };

	if (lib_reserve(&binding->members, &binding->members_capacity, binding->nr_members,
			sizeof(member)))
		return -ENOMEM;
	member.path = scope->path ? strdup(scope->path) : NULL;
	if (scope->path && !member.path)
		return lib_no_memory();
	binding->members[binding->nr_members++] = member;
	return 0;
}

static void leave(struct binding *binding, const struct tctl_scope *scope)
{
	for (size_t i = binding->nr_members; i--;) {
		struct member *member = &binding->members[i];

		if (member->kind != scope->kind)
			continue;
		if (member->kind == TCTL_SCOPE_CGROUP ? strcmp(member->path, scope->path) :
		    member->kind != TCTL_SCOPE_ALL && member->pid != scope->pid)
			continue;
		free(member->path);
		*member = binding->members[--binding->nr_members];
	}
}

static int play(struct binding *binding, const struct op *op)
{
	struct tctl_scope scope = { .path = op->text,
				    .kind = op->scope.kind,
				    .pid = op->scope.pid };
	bool ours = !strcmp(op->session, binding->session);

	if (ours && (op->type == TRACECTL_OP_DETACH || op->type == TRACECTL_OP_HANDOVER))
		leave(binding, &scope);
	if ((ours && op->type == TRACECTL_OP_ATTACH) ||
	    (op->type == TRACECTL_OP_HANDOVER && !strcmp(op->other, binding->session)))
		return join(binding, &scope);
	return 0;
}

static int add_pid(struct binding *binding, pid_t pid)
{
	if (lib_reserve(&binding->pids, &binding->pids_capacity, binding->scope.nr_pids,
			sizeof(pid)))
		return -ENOMEM;
	binding->scope.pids = binding->pids;
	if (pid > 0)
		binding->pids[binding->scope.nr_pids++] = pid;
	return 0;
}

static int add_procs(struct binding *binding, int cgroup)
{
	int fd = openat(cgroup, "cgroup.procs", O_RDONLY | O_CLOEXEC), err = 0;
	char line[32];
	FILE *procs;

	if (fd < 0)
		return 0;
	procs = fdopen(fd, "r");
	if (!procs) {
		close(fd);
		return lib_no_memory();
	}
	while (!err && fgets(line, sizeof(line), procs))
		err = add_pid(binding, atoi(line));
	fclose(procs);
	return err;
}

/* A cgroup that cannot be read, or has gone, offers no process to go by. */
static int add_cgroup(struct binding *binding, int parent, const char *path)
{
	int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err;
	struct dirent *entry;
	DIR *dir;

	if (fd < 0)
		return 0;
	if (faccessat(fd, "cgroup.procs", F_OK, 0)) {
		close(fd);
		return 0;
	}
	dir = fdopendir(fd);
	if (!dir) {
		close(fd);
		return lib_no_memory();
	}
	err = add_procs(binding, fd);
	while (!err && (entry = readdir(dir)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
		    strcmp(entry->d_name, ".."))
			err = add_cgroup(binding, fd, entry->d_name);
	closedir(dir);
	return err;
}

static int add_member(struct binding *binding, const struct member *member)
{
	if (member->kind == TCTL_SCOPE_CGROUP)
		return add_cgroup(binding, AT_FDCWD, member->path);
	if (member->kind == TCTL_SCOPE_ALL)
		binding->scope.all = true;
	else if (member->path)
		binding->scope.command = member->path;
	else
		return add_pid(binding, member->pid);
	return 0;
}

static bool is_op(const struct op *op, enum tracectl_op type, const char *session)
{
	return op->type == type && !strcmp(op->session, session);
}

/* One batch may destroy a session and create another of the same name. */
static int bind_session(struct tctl_batch *batch, int index, struct binding *binding)
{
	const struct op *ops = batch->ops;
	int first = index, last = index, err = 0;

	memcpy(binding->session, ops[index].session, sizeof(binding->session));
	while (first >= 0 && !is_op(&ops[first], TRACECTL_OP_CREATE, binding->session))
		first--;
	while (last < batch->nr_ops && !is_op(&ops[last], TRACECTL_OP_DESTROY, binding->session))
		last++;

	if (first < 0)
		err = tctl_query_scope(batch->tctl, binding->session, join, binding);
	for (int i = first + 1; !err && i < last; i++)
		err = play(binding, &ops[i]);
	for (size_t i = 0; !err && i < binding->nr_members; i++)
		err = add_member(binding, &binding->members[i]);
	binding->first = first;
	binding->last = err ? first : last;
	return err;
}

int batch_scope(struct tctl_batch *batch, int index, struct sym_scope *scope)
{
	struct binding *binding = batch->bindings;
	int err = 0;

	while (binding && (index <= binding->first || index >= binding->last ||
			   strcmp(binding->session, batch->ops[index].session)))
		binding = binding->next;
	if (!binding) {
		binding = calloc(1, sizeof(*binding));
		if (!binding)
			return lib_no_memory();
		binding->next = batch->bindings;
		batch->bindings = binding;
		err = bind_session(batch, index, binding);
	}
	*scope = binding->scope;
	return err;
}

void batch_forget_scopes(struct tctl_batch *batch)
{
	while (batch->bindings) {
		struct binding *binding = batch->bindings;

		batch->bindings = binding->next;
		while (binding->nr_members)
			free(binding->members[--binding->nr_members].path);
		free(binding->members);
		free(binding->pids);
		free(binding);
	}
}
