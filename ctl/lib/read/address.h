/* SPDX-License-Identifier: GPL-2.0-only */
/* Network addresses, as people write them. */
#ifndef LIB_READ_ADDRESS_H
#define LIB_READ_ADDRESS_H

#include <stdbool.h>
#include <tracectl.h>

#define ADDRESS_TEXT_SIZE 256

/*
 * Writes a value of type IPV4, IPV6 or SOCKADDR to @text. Returns false if it is too short
 * to be an address.
 */
bool address_text(const struct tctl_value *value, char text[ADDRESS_TEXT_SIZE]);

#endif /* LIB_READ_ADDRESS_H */
