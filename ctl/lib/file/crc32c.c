// SPDX-License-Identifier: GPL-2.0-only
/* Computes CRC-32C with the processor's instruction, or with a table where it has none. */
#include <nmmintrin.h>
#include <string.h>

#include "lib/file/crc32c.h"

#define POLYNOMIAL 0x82f63b78

uint32_t crc32c_portable(const void *data, size_t size)
{
	const uint8_t *byte = data;
	uint32_t table[256], crc = ~0U;

	/* Building the table is cheap beside a chunk, and leaves nothing for threads to share. */
	for (uint32_t i = 0; i < 256; i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? POLYNOMIAL : 0);
	}
	while (size--)
		crc = crc >> 8 ^ table[(crc ^ *byte++) & 0xff];
	return ~crc;
}

static __attribute__((target("sse4.2"))) uint32_t crc32c_sse42(const uint8_t *byte, size_t size)
{
	uint64_t crc = ~0U, word;

#pragma GCC unroll 8
	for (size_t words = size / 8; words; words--, byte += 8) {
		memcpy(&word, byte, 8);
		crc = _mm_crc32_u64(crc, word);
	}
	for (size %= 8; size; size--)
		crc = _mm_crc32_u8(crc, *byte++);
	return ~crc;
}

uint32_t crc32c(const void *data, size_t size)
{
	if (__builtin_cpu_supports("sse4.2"))
		return crc32c_sse42(data, size);
	return crc32c_portable(data, size);
}
