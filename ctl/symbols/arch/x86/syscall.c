// SPDX-License-Identifier: GPL-2.0-only
/* The registers of a system call on x86-64. */
#include "symbols/arch/syscall.h"

/* The syscall instruction overwrites CX, so R10 has the argument that a function has there. */
enum tracectl_reg sym_syscall_arg_reg(unsigned int n)
{
	static const enum tracectl_reg regs[] = {
		TRACECTL_REG_DI, TRACECTL_REG_SI, TRACECTL_REG_DX,
		TRACECTL_REG_R10, TRACECTL_REG_R8, TRACECTL_REG_R9,
	};

	return regs[n];
}

enum tracectl_reg sym_syscall_number_reg(void)
{
	return TRACECTL_REG_AX;
}

enum tracectl_reg sym_syscall_result_reg(void)
{
	return TRACECTL_REG_AX;
}
