/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Loads from an address that may be anything, each in one instruction. They need page faults
 * disabled. With @kernel they read only kernel memory, and work in any context. Without it
 * they read only user memory, and the current task must have just come from user space: for
 * any other context, only the kernel's own functions know whose page tables are in use.
 */
#ifndef TRACECTL_EVENT_LOAD_H
#define TRACECTL_EVENT_LOAD_H

#include <linux/kernel.h>
#include <linux/uaccess.h>

#include "arch/arch.h"

/* This is a null pointer, or a member of one. Trying it would cost a fault. */
static __always_inline bool tl_is_null(unsigned long address)
{
	return address < PAGE_SIZE;
}

#define tl_load_sized(load, value, from, size) do {	\
	if (likely((size) == 8))			\
		load(value, from, u64);			\
	else if ((size) == 4)				\
		load(value, from, u32);			\
	else if ((size) == 2)				\
		load(value, from, u16);			\
	else						\
		load(value, from, u8);			\
} while (0)

/* These two go to the label "failed" if there is a fault. */
#define tl_load_kernel(value, from, type) do {				\
	type __loaded;							\
									\
	__get_kernel_nofault(&__loaded, (void *)(from), type, failed);	\
	(value) = __loaded;						\
} while (0)

#define tl_load_user(value, from, type)	unsafe_get_user(value, (type __user *)(from), failed)

static __always_inline bool tl_try_kernel_number(u64 *value, unsigned long from, unsigned int size)
{
	if (unlikely(!tl_arch_is_kernel_memory(from)))
		return false;
	tl_load_sized(tl_load_kernel, *value, from, size);
	return true;
failed:
	return false;
}

static __always_inline bool tl_try_user_number(u64 *value, unsigned long from, unsigned int size)
{
	if (unlikely(tl_is_null(from) || !user_read_access_begin((void __user *)from, sizeof(u64))))
		return false;
	tl_load_sized(tl_load_user, *value, from, size);
	user_read_access_end();
	return true;
failed:
	user_read_access_end();
	return false;
}

/* Replaces *@value with the number of @size bytes at that address, or returns false. */
static __always_inline bool tl_try_number(u64 *value, unsigned int size, bool kernel)
{
	return kernel ? tl_try_kernel_number(value, *value, size) :
			tl_try_user_number(value, *value, size);
}

/* Returns a word whose lowest bit that is set, if any, is in the first NUL of @word. */
static __always_inline u64 tl_find_nul(u64 word)
{
	return (word - REPEAT_BYTE(0x01)) & ~word & REPEAT_BYTE(0x80);
}

/*
 * Copies whole words of a string, until the NUL, the end of the page, or the word that has the
 * byte after the first @size. It returns the string's length if it has met the NUL, and
 * otherwise the complement of how many bytes it has copied.
 */
static __always_inline long tl_try_string(char *to, unsigned long from, size_t size, bool kernel)
{
	size_t done = 0;
	u64 word, nul = 0;

	size = round_down(min(size + sizeof(word), PAGE_SIZE - offset_in_page(from)), sizeof(word));
	if (kernel ? !tl_arch_is_kernel_memory(from) :
		     tl_is_null(from) || !user_read_access_begin((void __user *)from, size))
		return ~0L;
	for (; done < size; done += sizeof(word)) {
		if (kernel)
			tl_load_kernel(word, from + done, u64);
		else
			tl_load_user(word, from + done, u64);
		*(u64 *)(to + done) = word;
		nul = tl_find_nul(word);
		if (nul)
			break;
	}
failed:
	if (!kernel)
		user_read_access_end();
	return nul ? done + __ffs(nul) / BITS_PER_BYTE : ~done;
}

#endif /* TRACECTL_EVENT_LOAD_H */
