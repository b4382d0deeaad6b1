/* SPDX-License-Identifier: GPL-2.0-only */
/* The constants of the processor whose programs can be traced. */
#include "symbols/arch/x86/machine.h"
