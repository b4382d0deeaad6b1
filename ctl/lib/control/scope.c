// SPDX-License-Identifier: GPL-2.0-only
/*
 * Works out which processes a session will trace once a batch is committed.
 *
 * A rule such as u:libc:open means the libc that those processes map, so the answer is
 * needed before the module has seen the batch. This file asks the module for the scope
 * as it is, applies the batch's attaches, detaches and hand-overs to a copy, and reads
 * the PIDs of cgroups from their directories. It changes nothing in the module.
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

/* The scope that holds for the operations between @first and @last that name @session. */
struct planned_scope {
	struct planned_scope *next;
	char session[TRACECTL_MAX_SESSION + 1];
	int first, last;
	struct member *members;
	size_t nr_members, members_capacity;
	pid_t *pids;
	size_t pids_capacity;
	struct sym_scope scope;
};

static int add_to_plan(void *context, const struct tctl_scope *scope)
{
	struct planned_scope *plan = context;
	struct member member = { .kind = scope->kind, .pid = scope->pid };

	if (lib_reserve(&plan->members, &plan->members_capacity, plan->nr_members,
			sizeof(member)))
		return -ENOMEM;
	member.path = scope->path ? strdup(scope->path) : NULL;
	if (scope->path && !member.path)
		return lib_no_memory();
	plan->members[plan->nr_members++] = member;
	return 0;
}

static void remove_from_plan(struct planned_scope *plan, const struct tctl_scope *scope)
{
	for (size_t i = plan->nr_members; i--;) {
		struct member *member = &plan->members[i];

		if (member->kind != scope->kind)
			continue;
		if (member->kind == TCTL_SCOPE_CGROUP ? strcmp(member->path, scope->path) :
		    member->kind != TCTL_SCOPE_ALL && member->pid != scope->pid)
			continue;
		free(member->path);
		*member = plan->members[--plan->nr_members];
	}
}

static int apply_op(struct planned_scope *plan, const struct op *op)
{
	struct tctl_scope scope = { .path = op->text,
				    .kind = op->scope.kind,
				    .pid = op->scope.pid };
	bool ours = !strcmp(op->session, plan->session);

	if (ours && (op->type == TRACECTL_OP_DETACH || op->type == TRACECTL_OP_HANDOVER))
		remove_from_plan(plan, &scope);
	if ((ours && op->type == TRACECTL_OP_ATTACH) ||
	    (op->type == TRACECTL_OP_HANDOVER && !strcmp(op->other, plan->session)))
		return add_to_plan(plan, &scope);
	return 0;
}

static int add_pid(struct planned_scope *plan, pid_t pid)
{
	if (lib_reserve(&plan->pids, &plan->pids_capacity, plan->scope.nr_pids,
			sizeof(pid)))
		return -ENOMEM;
	plan->scope.pids = plan->pids;
	if (pid > 0)
		plan->pids[plan->scope.nr_pids++] = pid;
	return 0;
}

static int add_procs(struct planned_scope *plan, int cgroup)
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
		err = add_pid(plan, atoi(line));
	fclose(procs);
	return err;
}

/* Adds the processes of a cgroup and of those below it. One that cannot be read adds none. */
static int add_cgroup(struct planned_scope *plan, int parent, const char *path)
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
	err = add_procs(plan, fd);
	while (!err && (entry = readdir(dir)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
		    strcmp(entry->d_name, ".."))
			err = add_cgroup(plan, fd, entry->d_name);
	closedir(dir);
	return err;
}

static int add_member_pids(struct planned_scope *plan, const struct member *member)
{
	if (member->kind == TCTL_SCOPE_CGROUP)
		return add_cgroup(plan, AT_FDCWD, member->path);
	if (member->kind == TCTL_SCOPE_ALL)
		plan->scope.all = true;
	else if (member->path)
		plan->scope.command = member->path;
	else
		return add_pid(plan, member->pid);
	return 0;
}

static bool is_op(const struct op *op, enum tracectl_op type, const char *session)
{
	return op->type == type && !strcmp(op->session, session);
}

/* One batch may destroy a session and create another of the same name. */
static int plan_session(struct tctl_batch *batch, int index, struct planned_scope *plan)
{
	const struct op *ops = batch->ops;
	int first = index, last = index, err = 0;

	memcpy(plan->session, ops[index].session, sizeof(plan->session));
	while (first >= 0 && !is_op(&ops[first], TRACECTL_OP_CREATE, plan->session))
		first--;
	while (last < batch->nr_ops && !is_op(&ops[last], TRACECTL_OP_DESTROY, plan->session))
		last++;

	if (first < 0)
		err = tctl_query_scope(batch->tctl, plan->session, add_to_plan, plan);
	for (int i = first + 1; !err && i < last; i++)
		err = apply_op(plan, &ops[i]);
	for (size_t i = 0; !err && i < plan->nr_members; i++)
		err = add_member_pids(plan, &plan->members[i]);
	plan->first = first;
	plan->last = err ? first : last;
	return err;
}

int batch_scope(struct tctl_batch *batch, int index, struct sym_scope *scope)
{
	struct planned_scope *plan = batch->scopes;
	int err = 0;

	while (plan && (index <= plan->first || index >= plan->last ||
			strcmp(plan->session, batch->ops[index].session)))
		plan = plan->next;
	if (!plan) {
		plan = calloc(1, sizeof(*plan));
		if (!plan)
			return lib_no_memory();
		plan->next = batch->scopes;
		batch->scopes = plan;
		err = plan_session(batch, index, plan);
	}
	*scope = plan->scope;
	return err;
}

void batch_forget_scopes(struct tctl_batch *batch)
{
	while (batch->scopes) {
		struct planned_scope *plan = batch->scopes;

		batch->scopes = plan->next;
		while (plan->nr_members)
			free(plan->members[--plan->nr_members].path);
		free(plan->members);
		free(plan->pids);
		free(plan);
	}
}
