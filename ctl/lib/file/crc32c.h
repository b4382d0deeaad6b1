/* SPDX-License-Identifier: GPL-2.0-only */
/* The checksum of the chunks of a trace file. */
#ifndef LIB_FILE_CRC32C_H
#define LIB_FILE_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* The Castagnoli CRC, as in iSCSI and ext4. */
uint32_t crc32c(const void *data, size_t size);
/* What crc32c() falls back on without SSE 4.2. */
uint32_t crc32c_portable(const void *data, size_t size);

#endif /* LIB_FILE_CRC32C_H */
