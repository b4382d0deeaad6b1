/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CASES_SEMAPHORE_H
#define CASES_SEMAPHORE_H

#define __section(name) __attribute__((__section__(name)))

#define SEMAPHORE(name) unsigned short cases_##name##_semaphore __section(".probes")
#define RAISED(name) __atomic_load_n(&cases_##name##_semaphore, __ATOMIC_RELAXED)

#define FIRE(name, value) do {				\
	if (RAISED(name))				\
		STAP_PROBE1(cases, name, value);	\
} while (0)

#endif
