# SPDX-License-Identifier: GPL-2.0-only
#
# Finds out which interfaces the kernel has, for base/compat.h and arch/x86/compat.h. Its
# version does not tell, because stable and enterprise kernels backport them. Kbuild
# includes this file.
#
# A test is a header, and a constant expression that compiles and is true where the feature
# exists. The macro TL_HAS_NAME is then defined in every source file. A feature that comes
# with a macro of its own needs no test here. The tests run once for each kernel.

has-FPROBE_RETURN_IP	:= linux/fprobe.h TYPE_IS(MEMBER(fprobe, entry_handler), \
	int (*)(struct fprobe *, unsigned long, unsigned long, struct pt_regs *, void *))
has-UPROBE_DATA		:= linux/uprobes.h TYPE_IS(MEMBER(uprobe_consumer, handler), \
	int (*)(struct uprobe_consumer *, struct pt_regs *, u64 *))
has-UPROBE_SHORT_FILTER	:= linux/uprobes.h TYPE_IS(MEMBER(uprobe_consumer, filter), \
	bool (*)(struct uprobe_consumer *, struct mm_struct *))
has-UPROBE_LIST		:= linux/uprobes.h EXISTS(MEMBER(uprobe_consumer, cons_node))
has-UPROBE_NOSYNC	:= linux/uprobes.h EXISTS(uprobe_unregister_nosync)
has-GUP_WITHOUT_VMAS	:= linux/mm.h EXISTS(get_user_pages_remote(NULL, 0, 0, 0, NULL, NULL))
has-MM_FLAGS_TEST	:= linux/mm.h EXISTS(mm_flags_test)
has-VM_FLAGS_MOD	:= linux/mm.h EXISTS(vm_flags_mod)
has-INODE_GET_CTIME	:= linux/fs.h EXISTS(inode_get_ctime)
has-INODE_GET_MTIME	:= linux/fs.h EXISTS(inode_get_mtime)
has-SYSTEM_DFL_WQ	:= linux/workqueue.h EXISTS(system_dfl_wq)
has-TIMER_DELETE_SYNC	:= linux/timer.h EXISTS(timer_delete_sync)
has-GENL_INFO_DUMP	:= net/genetlink.h EXISTS(genl_info_dump)
has-EXIT_GROUP_DEAD	:= trace/events/sched.h EXISTS(trace_sched_process_exit(NULL, true))
has-X86_THREAD_FPU	:= linux/sched.h EXISTS(MEMBER(thread_struct, fpu))

features	:= $(sort $(patsubst has-%,%,$(filter has-%,$(.VARIABLES))))
feature-header	= $(firstword $(has-$(1)))
feature-test	= $(wordlist 2,$(words $(has-$(1))),$(has-$(1)))

# $(call feature-compile,HEADERS,EXPRESSION)
feature-compile = echo '_Static_assert($(2), "");' | \
	$(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -DMODULE \
	-DKBUILD_MODNAME='"tracectl"' -D'EXISTS(x)=sizeof(typeof(x) *)' \
	-D'MEMBER(type, name)=((struct type *)0)->name' -D'TYPE_IS=__same_type' \
	$(addprefix -include linux/,compiler_types.h sched.h) $(addprefix -include ,$(1)) \
	-w -fsyntax-only -x c -

feature-define = if $(call feature-compile,$(call feature-header,$(1)),$(call feature-test,$(1))) \
	2>/dev/null; then echo '$(pound)define TL_HAS_$(1) 1'; fi;

# If the headers did not compile at all, every feature would seem to be missing.
features-check = $(call feature-compile,$(foreach name,$(features),$(call feature-header,$(name))),1)

found-features := tracectl-features.h

# The command names the kernel, so that if_changed runs it again for another one.
quiet_cmd_features = TEST    $@
      cmd_features = : $(KERNELRELEASE) $(abspath $(objtree)); $(features-check); \
	{ $(foreach name,$(features),$(call feature-define,$(name))) } >$@

$(obj)/$(found-features): $(objtree)/include/generated/autoconf.h \
			  $(wildcard $(objtree)/Module.symvers) FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(tracectl-y)): $(obj)/$(found-features)
targets += $(found-features)
ccflags-y += -include $(obj)/$(found-features)

# The kernels that lack guard() also warn of the declaration that it stands for.
ccflags-y += -Wno-declaration-after-statement
