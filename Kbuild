# SPDX-License-Identifier: GPL-2.0-only

obj-m := tracectl.o

# The layers, from the top. Each uses only those below it.
control	:= main netlink request query groups chardev running operation batch maintenance
hooks	:= arm sources lifecycle cgroups names sched tracepoints functions hook \
	   kernel/source kernel/ftrace kernel/return_kprobe kernel/return_pool \
	   kernel/return_graph kernel/handler kernel/call kernel/missed kernel/kprobe_switch \
	   tracepoint/source tracepoint/find tracepoint/probe \
	   user/source user/marker user/uprobe user/trap user/fault_in user/emulate \
	   user/attend user/mappings user/copy user/debugger user/upkeep \
	   jump/promote jump/region jump/patch jump/redirect jump/claim jump/watch \
	   jump/signal jump/text jump/fork jump/demote jump/review \
	   syscall/source syscall/handler syscall/table
event	:= event user_hit drain backlog inherit notice unwatched fetch predicate stack block \
	   direct page_cache record tree role group callers listing
model	:= session binding probe rule fields screen values stash site scope holder process \
	   calls call plan thread sched crossing space file image tree groups frame_rules
base	:= context deferred generation buffer ring counter stat cell quota resume pages
x86	:= regs insn ftrace stub stub_code syscall

tracectl-y := $(foreach layer,control hooks event model base, \
		$(patsubst %,module/$(layer)/%.o,$($(layer))))
tracectl-$(CONFIG_X86_64) += $(patsubst %,module/arch/x86/%.o,$(x86))

# Headers are named from module/, as in "model/scope.h", or as in "uapi/ring.h".
ccflags-y := -I$(src)/module -I$(src)
asflags-y := -I$(src)/module

# Debian's kernels export this, and Linus's does not.
TASK_WORK := $(shell grep -csw task_work_add $(objtree)/Module.symvers)
ccflags-y += $(if $(filter 1,$(TASK_WORK)),-DTL_TASK_WORK)
tracectl-y += $(if $(filter 1,$(TASK_WORK)),,module/base/carrier.o)

# A rule may match every kernel function; the tracer must not be among them.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

include $(src)/module/features.mk
