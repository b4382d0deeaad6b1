// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses and checks one A_OP of a batch. This runs in the context of the
 * process that sent it, since descriptors and PIDs mean something only there,
 * and without the batch mutex. Nothing that the client sends is trusted.
 */
#include <linux/ctype.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/slab.h>
#include <net/netlink.h>

#include "control/operation.h"
#include "hooks/sources.h"

#define A(name)		BIT_ULL(TRACECTL_A_##name)
#define COMMON_ATTRS	(A(PAD) | A(OP_TYPE) | A(TAG) | A(SESSION))
#define SCOPE_ATTRS	(A(SCOPE) | A(FLAGS) | A(PID) | A(FD) | A(NAME))
#define SCOPE_FLAGS	(TRACECTL_SCOPE_FOLLOW | TRACECTL_SCOPE_ON_EXEC | TRACECTL_SCOPE_CHILDREN)
#define SITE_FLAGS	(TRACECTL_SITE_OPTIONAL | TRACECTL_SITE_GO | TRACECTL_SITE_LOOP)

#define TEXT(length)	{ .type = NLA_NUL_STRING, .len = (length) }
#define ARRAY(of, most)	{ .type = NLA_BINARY, .len = sizeof(of) * (most) }

static_assert(TRACECTL_A_MAX < 64);

static int validate_kind(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	if (tl_source_of_kind(nla_get_u32(attr)))
		return 0;
	NL_SET_ERR_MSG_ATTR(extack, attr, "unknown kind of probe");
	return -ERANGE;
}

const struct nla_policy tl_policy[TRACECTL_A_MAX + 1] = {
	[TRACECTL_A_PAD]	= { .type = NLA_BINARY },
	[TRACECTL_A_DEVICE]	= { .type = NLA_U32 },
	[TRACECTL_A_FLAGS]	= { .type = NLA_U32 },
	[TRACECTL_A_OP]		= { .type = NLA_NESTED },
	[TRACECTL_A_OP_TYPE]	= NLA_POLICY_RANGE(NLA_U32, TRACECTL_OP_CREATE,
						   TRACECTL_OP_HANDOVER),
	[TRACECTL_A_TAG]	= { .type = NLA_U32 },
	[TRACECTL_A_SESSION]	= TEXT(TRACECTL_MAX_SESSION),
	[TRACECTL_A_SESSION_ID]	= { .type = NLA_U32 },
	[TRACECTL_A_OTHER]	= TEXT(TRACECTL_MAX_SESSION),
	[TRACECTL_A_BUFFER]	= { .type = NLA_U32 },
	[TRACECTL_A_ON_FULL]	= NLA_POLICY_MAX(NLA_U32, TRACECTL_ON_FULL_BLOCK),
	[TRACECTL_A_TIMEOUT]	= { .type = NLA_U32 },
	[TRACECTL_A_COUNT]	= { .type = NLA_U32 },
	[TRACECTL_A_SCOPE]	= NLA_POLICY_MAX(NLA_U32, TRACECTL_SCOPE_COMM),
	[TRACECTL_A_PID]	= { .type = NLA_U32 },
	[TRACECTL_A_FD]		= { .type = NLA_U32 },
	[TRACECTL_A_KIND]	= NLA_POLICY_VALIDATE_FN(NLA_U32, validate_kind),
	[TRACECTL_A_FIELDS]	= ARRAY(struct tracectl_field, TRACECTL_MAX_FIELDS),
	[TRACECTL_A_TESTS]	= ARRAY(struct tracectl_test, TRACECTL_MAX_TESTS),
	[TRACECTL_A_STRINGS]	= ARRAY(char, TRACECTL_MAX_STRINGS),
	[TRACECTL_A_SLOWER_THAN] = { .type = NLA_U64 },
	[TRACECTL_A_SAMPLE]	= { .type = NLA_U32 },
	[TRACECTL_A_MAX_RATE]	= { .type = NLA_U32 },
	[TRACECTL_A_STACK]	= { .type = NLA_U32 },
	[TRACECTL_A_FILE]	= TEXT(TRACECTL_MAX_TEXT),
	[TRACECTL_A_TEXT]	= TEXT(TRACECTL_MAX_TEXT),
	[TRACECTL_A_RET_TYPE]	= { .type = NLA_U32 },
	[TRACECTL_A_SITE]	= { .type = NLA_NESTED },
	[TRACECTL_A_ADDRESSES]	= { .type = NLA_BINARY },
	[TRACECTL_A_NAME]	= TEXT(TRACECTL_MAX_TEXT),
	[TRACECTL_A_PROBE_ID]	= { .type = NLA_U32 },
	[TRACECTL_A_PROBE_IDS]	= { .type = NLA_BINARY },
	[TRACECTL_A_LABELS]	= ARRAY(char, TRACECTL_MAX_LABELS),
	[TRACECTL_A_ROLE]	= NLA_POLICY_MAX(NLA_U32, TRACECTL_ROLE_UNWINDER),
	[TRACECTL_A_SPAN]	= NLA_POLICY_EXACT_LEN(sizeof(struct tracectl_span)),
	[TRACECTL_A_VALUE]	= { .type = NLA_U32 },
	[TRACECTL_A_GROUP_ID]	= { .type = NLA_U32 },
	[TRACECTL_A_FRAMES]	= ARRAY(struct tracectl_frame_rule, TRACECTL_MAX_FRAME_RULES),
};

static int refuse(struct netlink_ext_ack *extack, int err, const char *reason)
{
	extack->_msg = reason;
	return err;
}

static u32 u32_or(const struct nlattr *attr, u32 otherwise)
{
	return attr ? nla_get_u32(attr) : otherwise;
}

static bool is_good_name(const char *name)
{
	if (!*name)
		return false;
	while (isgraph(*name) || (u8)*name >= 0x80)
		name++;
	return !*name;
}

static int parse_create(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	u32 flags = u32_or(attrs[TRACECTL_A_FLAGS], 0);

	if (flags & ~TRACECTL_SESSION_OWNED)
		return refuse(extack, -EOPNOTSUPP, "unknown session flag");
	if (!is_good_name(op->session))
		return refuse(extack, -EINVAL, "a session's name must be one printable word");
	if (u32_or(attrs[TRACECTL_A_BUFFER], 0) > TRACECTL_MAX_BUFFER)
		return refuse(extack, -EINVAL, "a buffer can have 1 GiB for each CPU at most");

	op->owned = flags;
	op->config.buffer_size = u32_or(attrs[TRACECTL_A_BUFFER], TL_UNSET);
	op->config.on_full = u32_or(attrs[TRACECTL_A_ON_FULL], TL_UNSET);
	op->config.timeout_ms = u32_or(attrs[TRACECTL_A_TIMEOUT], TL_UNSET);
	return 0;
}

static int parse_source(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	if (!attrs[TRACECTL_A_KIND])
		return refuse(extack, -EINVAL, "the kind of probe is missing");
	op->source = tl_source_of_kind(nla_get_u32(attrs[TRACECTL_A_KIND]));
	if (!attrs[TRACECTL_A_FD] == op->source->needs_file)
		return refuse(extack, -EINVAL, "user probes, and no others, need a file");
	if (!op->source->needs_file)
		return 0;

	op->file = fget(nla_get_u32(attrs[TRACECTL_A_FD]));
	if (!op->file)
		return refuse(extack, -EBADF, "the file's descriptor is not open");
	if (!d_is_reg(op->file->f_path.dentry))
		return refuse(extack, -EINVAL, "only a regular file can be probed");
	return 0;
}

static const char *check_target(const struct tl_op *op, const struct tl_target *target)
{
	bool takes_exits = op->source->takes_exit_sites &&
			   !(op->rule->flags & TRACECTL_RULE_URETPROBE);

	if (!target->name)
		return "a site needs a name";
	if (target->flags & ~SITE_FLAGS)
		return "a site has an unknown flag";
	if (target->flags & TRACECTL_SITE_GO && op->rule->role == TRACECTL_ROLE_ROOT)
		return "a Go function cannot be a root, because its goroutine changes threads";
	if (target->windows && !op->file)
		return "only a site in a file has windows";
	if (target->nr_exits && !takes_exits)
		return "only a user function without a uretprobe has exits";
	return op->source->check_target(op->rule, op->file, target);
}

/*
 * Takes one attribute of a site, and returns false if it is malformed. A batch
 * has thousands of sites, and checking each against a netlink policy is slow.
 */
static bool parse_site_attr(struct tl_target *target, const struct nlattr *attr)
{
	unsigned int size = nla_len(attr);

	switch (attr->nla_type) {
	case TRACECTL_A_ADDRESS:
		return size == sizeof(u64) && memcpy(&target->address, nla_data(attr), size);
	case TRACECTL_A_SEMAPHORE:
		return size == sizeof(u64) && memcpy(&target->semaphore, nla_data(attr), size);
	case TRACECTL_A_FLAGS:
		return size == sizeof(u32) && memcpy(&target->flags, nla_data(attr), size);
	case TRACECTL_A_NAME:
		target->name = nla_data(attr);
		return size && size <= TRACECTL_MAX_TEXT + 1 && !target->name[size - 1];
	case TRACECTL_A_WINDOWS:
		target->windows = nla_data(attr);
		target->windows_size = size;
		return true;
	case TRACECTL_A_EXITS:
		target->exits = nla_data(attr);
		target->nr_exits = size / sizeof(*target->exits);
		return !(size % sizeof(*target->exits)) && target->nr_exits <= TRACECTL_MAX_EXITS;
	}
	return attr->nla_type == TRACECTL_A_PAD;
}

static const char *parse_target(const struct tl_op *op, struct tl_target *target,
				const struct nlattr *site)
{
	bool has_address = false;
	const struct nlattr *attr;
	int left;

	*target = (struct tl_target) {};
	nla_for_each_nested(attr, site, left) {
		if (!parse_site_attr(target, attr))
			return nla_type(attr) > TRACECTL_A_MAX ? "unknown attribute in a site" :
			       "an attribute of a site is malformed, or does not belong there";
		has_address |= attr->nla_type == TRACECTL_A_ADDRESS;
	}
	if (left > 0)
		return "a site is cut short";
	return has_address ? check_target(op, target) : "a site needs an address";
}

static int parse_enable(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	const struct nlattr *whole = (struct nlattr *)op->attrs, *attr;
	unsigned int count = 0;
	struct tl_rule *rule;
	int left, err;

	err = parse_source(op, attrs, extack);
	if (err)
		return err;
	rule = tl_rule_parse(op->source, attrs, extack);
	if (IS_ERR(rule))
		return PTR_ERR(rule);
	op->rule = rule;

	nla_for_each_nested(attr, whole, left)
		count += nla_type(attr) == TRACECTL_A_SITE;
	op->targets = kvmalloc_array(count, sizeof(*op->targets), GFP_KERNEL);
	if (!op->targets)
		return -ENOMEM;

	nla_for_each_nested(attr, whole, left) {
		if (nla_type(attr) != TRACECTL_A_SITE)
			continue;
		extack->_msg = parse_target(op, &op->targets[op->count++], attr);
		if (extack->_msg)
			return -EINVAL;
	}
	return 0;
}

static int parse_disable(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	const struct nlattr *ids = attrs[TRACECTL_A_PROBE_IDS];
	const struct nlattr *addresses = attrs[TRACECTL_A_ADDRESSES];
	size_t size = ids ? sizeof(*op->probe_ids) : sizeof(*op->addresses);

	if (!ids == !addresses || nla_len(ids ?: addresses) % size)
		return refuse(extack, -EINVAL, "give either addresses or ids of probes");

	op->count = nla_len(ids ?: addresses) / size;
	if (ids) {
		op->probe_ids = nla_data(ids);
		return 0;
	}
	op->addresses = nla_data(addresses);
	return parse_source(op, attrs, extack);
}

/* A process may be named by any of its threads. */
static int parse_pid(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	bool thread = op->selector.kind == TRACECTL_SCOPE_THREAD;
	struct task_struct *task;

	if (!attrs[TRACECTL_A_PID])
		return refuse(extack, -EINVAL, "the PID is missing");

	rcu_read_lock();
	task = pid_task(find_vpid(nla_get_u32(attrs[TRACECTL_A_PID])), PIDTYPE_PID);
	if (task)
		op->selector.pid = get_task_pid(task, thread ? PIDTYPE_PID : PIDTYPE_TGID);
	rcu_read_unlock();
	return op->selector.pid ? 0 : refuse(extack, -ESRCH, "there is no such process");
}

/* A cgroup's id is the inode number of its directory, and is not reused. */
static int parse_cgroup(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	struct file *file = attrs[TRACECTL_A_FD] ? fget(nla_get_u32(attrs[TRACECTL_A_FD])) : NULL;
	struct inode *inode;

	if (!file)
		return refuse(extack, -EBADF, "the cgroup's descriptor is not open");
	inode = file_inode(file);
	if (inode->i_sb->s_magic == CGROUP2_SUPER_MAGIC && S_ISDIR(inode->i_mode))
		op->selector.cgroup = inode->i_ino;
	fput(file);

	if (attrs[TRACECTL_A_NAME])
		op->selector.label = nla_data(attrs[TRACECTL_A_NAME]);
	return op->selector.cgroup ? 0 : refuse(extack, -EINVAL, "not a directory of cgroup2");
}

static int parse_glob(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	if (attrs[TRACECTL_A_NAME])
		op->selector.label = nla_data(attrs[TRACECTL_A_NAME]);
	if (!op->selector.label || !*op->selector.label)
		return refuse(extack, -EINVAL, "the name of the processes is missing");
	return 0;
}

static int parse_scope(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	struct tl_selector *selector = &op->selector;

	if (!attrs[TRACECTL_A_SCOPE])
		return refuse(extack, -EINVAL, "the kind of scope is missing");
	selector->kind = nla_get_u32(attrs[TRACECTL_A_SCOPE]);
	selector->flags = u32_or(attrs[TRACECTL_A_FLAGS], 0);
	if (selector->flags & ~SCOPE_FLAGS)
		return refuse(extack, -EOPNOTSUPP, "unknown scope flag");
	if (selector->flags & TRACECTL_SCOPE_CHILDREN) {
		if (selector->kind != TRACECTL_SCOPE_PROCESS)
			return refuse(extack, -EINVAL, "only a process has descendants");
		selector->flags |= TRACECTL_SCOPE_FOLLOW;
	}
	if (selector->kind <= TRACECTL_SCOPE_THREAD)
		return parse_pid(op, attrs, extack);

	if (selector->flags & TRACECTL_SCOPE_ON_EXEC)
		return refuse(extack, -EINVAL, "only a process can be attached from its exec on");
	if (selector->kind == TRACECTL_SCOPE_COMM)
		return parse_glob(op, attrs, extack);

	/* Children are in such a scope anyway, so FOLLOW is ignored. */
	selector->flags = 0;
	return selector->kind == TRACECTL_SCOPE_CGROUP ? parse_cgroup(op, attrs, extack) : 0;
}

static int parse_hand_over(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	if (!op->other)
		return refuse(extack, -EINVAL, "the session to hand over to is missing");
	return parse_pid(op, attrs, extack);
}

static const struct {
	u64 attrs;
	int (*parse)(struct tl_op *op, struct nlattr **attrs, struct netlink_ext_ack *extack);
} types[] = {
	[TRACECTL_OP_CREATE] = {
		A(FLAGS) | A(BUFFER) | A(ON_FULL) | A(TIMEOUT) | A(OTHER), parse_create
	},
	[TRACECTL_OP_DESTROY] = {},
	[TRACECTL_OP_ENABLE] = {
		A(KIND) | A(FLAGS) | A(FIELDS) | A(TESTS) | A(STRINGS) | A(SLOWER_THAN) |
		A(SAMPLE) | A(MAX_RATE) | A(STACK) | A(FILE) | A(TEXT) | A(RET_TYPE) | A(FD) |
		A(LABELS) | A(ROLE) | A(SPAN) | A(VALUE) | A(SITE), parse_enable
	},
	[TRACECTL_OP_DISABLE] = { A(KIND) | A(FD) | A(ADDRESSES) | A(PROBE_IDS), parse_disable },
	[TRACECTL_OP_ATTACH] = { SCOPE_ATTRS, parse_scope },
	[TRACECTL_OP_DETACH] = { SCOPE_ATTRS, parse_scope },
	[TRACECTL_OP_HANDOVER] = { A(OTHER) | A(PID), parse_hand_over },
};

static int parse_op(struct tl_op *op, struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[TRACECTL_A_MAX + 1];
	int i, err;

	err = nla_parse_nested(attrs, TRACECTL_A_MAX, (struct nlattr *)op->attrs, tl_policy,
			       extack);
	if (err)
		return err;
	if (!attrs[TRACECTL_A_OP_TYPE] || !attrs[TRACECTL_A_SESSION])
		return refuse(extack, -EINVAL, "an operation needs a type and a session");

	op->type = nla_get_u32(attrs[TRACECTL_A_OP_TYPE]);
	op->origin.tag = u32_or(attrs[TRACECTL_A_TAG], 0);
	op->session = nla_data(attrs[TRACECTL_A_SESSION]);
	if (attrs[TRACECTL_A_OTHER])
		op->other = nla_data(attrs[TRACECTL_A_OTHER]);

	for (i = 0; i <= TRACECTL_A_MAX; i++) {
		if (attrs[i] && !((COMMON_ATTRS | types[op->type].attrs) & BIT_ULL(i)))
			return refuse(extack, -EINVAL,
				      "an attribute does not belong in the operation");
	}
	return types[op->type].parse ? types[op->type].parse(op, attrs, extack) : 0;
}

struct tl_op *tl_op_parse(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	struct tl_op *op = kvmalloc(struct_size(op, attrs, attr->nla_len), GFP_KERNEL);
	int err;

	tl_assert_may_sleep();
	if (!op)
		return ERR_PTR(-ENOMEM);
	memset(op, 0, sizeof(*op));
	memcpy(op->attrs, attr, attr->nla_len);

	err = parse_op(op, extack);
	if (!err)
		return op;

	/*
	 * The parser's pointers lead into our copy of the request, which is
	 * about to be freed.
	 */
	NL_SET_BAD_ATTR(extack, attr);
	extack->miss_nest = NULL;
	tl_op_free(op);
	return ERR_PTR(err);
}

void tl_op_free(struct tl_op *op)
{
	if (op->file)
		fput(op->file);
	put_pid(op->selector.pid);
	tl_rule_put(op->rule);
	kvfree(op->targets);
	kvfree(op);
}
