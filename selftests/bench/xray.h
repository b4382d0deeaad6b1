/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BENCH_XRAY_H
#define BENCH_XRAY_H

/* XRay's own headers are C++. */
int __xray_log_select_mode(const char *mode);
int __xray_log_init_mode(const char *mode, const char *config);
int __xray_patch(void);
int __xray_log_finalize(void);
int __xray_log_flushLog(void);

#endif
