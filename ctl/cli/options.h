/* SPDX-License-Identifier: GPL-2.0-only */
/* The two steps of request_parse(). Each returns 0, or EXIT_USAGE after a message. */
#ifndef TRACECTL_OPTIONS_H
#define TRACECTL_OPTIONS_H

#include "cli/request.h"

int options_read(struct request *request, const struct syntax *syntax, int argc, char **argv);
/* Refuses a request that lacks something, or whose options make no sense together. */
int options_refuse_conflicts(const struct request *request, const struct syntax *syntax);

#endif /* TRACECTL_OPTIONS_H */
