# SPDX-License-Identifier: GPL-2.0-only

all:
	$(MAKE) -C ../../compat O=$(O)

.PHONY: all
