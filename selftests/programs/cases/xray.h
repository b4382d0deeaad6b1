/* SPDX-License-Identifier: GPL-2.0-only */
/* XRay's own header is for C++. */
#ifndef CASES_XRAY_H
#define CASES_XRAY_H

#define NOT_INSTRUMENTED __attribute__((xray_never_instrument))
#define noinline __attribute__((__noinline__))

int __xray_set_handler(void (*handler)(int function, int type));
int __xray_patch(void);
int __xray_unpatch(void);

#endif
