// SPDX-License-Identifier: GPL-2.0-only
/* Unwinds copies of this program's own stack, taken as the module would. */
#include <ucontext.h>

#include "lib/unwind/unwind.h"
#include "synthetic.h"

#define KEPT __attribute__((noipa))

static char names[4096];
static size_t copy_size;
static bool cut;

static void note_names(const struct tctl_event *event)
{
	const struct tctl_frame *frame;
	char *end = names;

	*end = '\0';
	for (unsigned int i = 0; (frame = tctl_event_frame(event, i)); i++)
		end += snprintf(end, 100, "%.90s ", frame->function ?: "?");
	cut = tctl_event_stack_is_cut(event);
}

static KEPT __attribute__((no_sanitize_address)) void capture(void)
{
	static uint64_t payload[1024];
	struct tracectl_record_stack *stack = (void *)payload;
	static ucontext_t context;
	const greg_t *regs = context.uc_mcontext.gregs;
	const uint64_t *from;
	uint64_t *to;

	getcontext(&context);
	*stack = (struct tracectl_record_stack){
		0, copy_size, regs[REG_RIP], regs[REG_RSP], regs[REG_RBP], regs[REG_RBX],
		regs[REG_R12], regs[REG_R13], regs[REG_R14], regs[REG_R15],
	};
	/* Not memcpy(), in which the sanitizer would object to its own red zones. */
	from = (const uint64_t *)stack->sp;
	to = (uint64_t *)(stack + 1);
	for (size_t i = 0; i < copy_size / sizeof(*to); i++)
		to[i] = __atomic_load_n(from + i, __ATOMIC_RELAXED);

	source.reader.frame = NULL;
	source.sink = note_names;
	source.pid = getpid();
	emit(TRACECTL_RECORD_ENTRY, TRACECTL_RECORD_F_STACK, function("capture"), 1, payload,
	     sizeof(*stack) + copy_size);
	if (source.reader.unwinder)
		unwinder_free(source.reader.unwinder);
	source.reader.unwinder = NULL;
}

static KEPT int compare(const void *a, const void *b)
{
	capture();
	return a != b;
}

static KEPT void sort(size_t size)
{
	long numbers[2] = {};

	copy_size = size;
	qsort(numbers, 2, sizeof(*numbers), compare);
	copy_size = 0;
}

DEFINE_TEST(through_the_c_library)
{
	sort(4096);
	assert_memory_equal(names, "compare ", 8);
	assert_has(names, " sort through_the_c_library ");
}

DEFINE_TEST(a_short_copy_gives_a_short_stack)
{
	char whole[sizeof(names)];

	sort(4096);
	memcpy(whole, names, sizeof(whole));
	sort(0);
	assert_string_equal(names, "");
	sort(200);
	assert_in_range(strlen(names), 8, strlen(whole) - 1);
	assert_memory_equal(names, whole, strlen(names));
	assert_true(cut);
}

DEFINE_TEST(another_architecture_is_not_unwound)
{
	source.reader.info.arch = "aarch64";
	sort(4096);
	assert_string_equal(names, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(through_the_c_library),
		TEST(a_short_copy_gives_a_short_stack),
		TEST(another_architecture_is_not_unwound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
