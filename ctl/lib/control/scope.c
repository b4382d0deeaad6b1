// SPDX-License-Identifier: GPL-2.0-only
/*
 * Works out which processes a session will trace once a batch is committed.
 *
 * A rule such as u:libc:open means the libc that those processes map, so the answer is
 * needed before the module has seen the batch. This file asks the module for the scope
 * as it is, applies the batch's attaches, detaches and hand-overs to a copy, and reads
 * the PIDs of cgroups from their directories. Names and descendants are looked up in
 * /proc. It changes nothing in the module.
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
	char *path;		/* the cgroup, the glob, or the program that @pid will run */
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
		if (member->kind == TCTL_SCOPE_CGROUP || member->kind == TCTL_SCOPE_COMM ?
		    strcmp(member->path, scope->path) :
		    member->kind != TCTL_SCOPE_ALL && member->pid != scope->pid)
			continue;
		free(member->path);
		*member = plan->members[--plan->nr_members];
	}
}

static int apply_to_descendants(struct planned_scope *plan, struct procs *procs,
				const struct op *op)
{
	int err = procs_read(procs);

	for (size_t i = 0; !err && i < procs->count; i++) {
		struct tctl_scope scope = { .kind = TCTL_SCOPE_PROCESS, .pid = procs->all[i].pid };

		if (!proc_descends(procs, &procs->all[i], op->scope.pid))
			continue;
		if (op->type == TRACECTL_OP_ATTACH)
			err = add_to_plan(plan, &scope);
		else
			remove_from_plan(plan, &scope);
	}
	return err;
}

static int apply_op(struct planned_scope *plan, struct procs *procs, const struct op *op)
{
	struct tctl_scope scope = { .path = op->text,
				    .kind = op->scope.kind,
				    .pid = op->scope.pid };
	bool ours = !strcmp(op->session, plan->session);
	bool attach = ours && op->type == TRACECTL_OP_ATTACH;
	bool detach = ours && op->type == TRACECTL_OP_DETACH;
	int err = 0;

	if (detach || (ours && op->type == TRACECTL_OP_HANDOVER))
		remove_from_plan(plan, &scope);
	if (attach || (op->type == TRACECTL_OP_HANDOVER && !strcmp(op->other, plan->session)))
		err = add_to_plan(plan, &scope);
	if (!err && (attach || detach) && op->scope.flags & TCTL_SCOPE_CHILDREN)
		err = apply_to_descendants(plan, procs, op);
	return err;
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

/* Any program may take the name later, so the list is not complete. */
static int add_named(struct planned_scope *plan, struct procs *procs, const char *glob)
{
	int err = procs_read(procs);

	plan->scope.all = true;
	for (size_t i = 0; !err && i < procs->count; i++)
		if (proc_has_name(&procs->all[i], glob))
			err = add_pid(plan, procs->all[i].pid);
	return err;
}

static int add_member_pids(struct planned_scope *plan, struct procs *procs,
			   const struct member *member)
{
	if (member->kind == TCTL_SCOPE_COMM)
		return add_named(plan, procs, member->path ?: "");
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
		err = apply_op(plan, &batch->procs, &ops[i]);
	for (size_t i = 0; !err && i < plan->nr_members; i++)
		err = add_member_pids(plan, &batch->procs, &plan->members[i]);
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

/* A name that no process has is no error, since one may take it later. */
void batch_note_absent_names(struct tctl_batch *batch)
{
	struct procs *procs = &batch->procs;

	for (int i = 0; i < batch->nr_ops; i++) {
		const struct op *op = &batch->ops[i];
		bool found = false;

		if (op->type != TRACECTL_OP_ATTACH || op->scope.kind != TCTL_SCOPE_COMM ||
		    procs_read(procs))
			continue;
		for (size_t j = 0; !found && j < procs->count; j++)
			found = proc_has_name(&procs->all[j], op->text);
		if (!found)
			client_message(batch->tctl, TCTL_NOTE, i,
				       "no process is named '%s' now; any that takes the name will be traced",
				       op->text);
	}
}

void batch_forget_scopes(struct tctl_batch *batch)
{
	free(batch->procs.all);
	batch->procs = (struct procs){};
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
