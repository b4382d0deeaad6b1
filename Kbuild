# SPDX-License-Identifier: GPL-2.0-only

obj-m := tracectl.o

control := main netlink request query chardev batch operation upkeep \
	   session binding probe rule site scope holder process counter quota
hooks	:= ftrace kreturn_kprobe kreturn_pool kreturn_graph uprobe lifecycle
events	:= generation kevent uevent event notice calls stale fetch predicate \
	   stack stat block emulate resume buffer ring

tracectl-y := $(patsubst %,module/%.o,$(control) $(hooks) $(events))

# Debian's kernels export this, and Linus's does not.
TASK_WORK := $(shell grep -csw task_work_add $(objtree)/Module.symvers)
ccflags-y += $(if $(filter 1,$(TASK_WORK)),-DTL_TASK_WORK)

# A rule may match every kernel function; the tracer must not be among them.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
