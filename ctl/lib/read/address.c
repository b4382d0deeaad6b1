// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes network addresses as text. The bytes are the traced program's, so a socket
 * address may have any family and any length. One that cannot be made out is given as the
 * number of its family and its bytes.
 */
#include <arpa/inet.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/un.h>

#include "lib/read/address.h"

union socket_address {
	sa_family_t family;
	struct sockaddr_in inet;
	struct sockaddr_in6 inet6;
	struct sockaddr_un local;
	struct sockaddr_nl netlink;
	uint8_t bytes[sizeof(struct sockaddr_un)];
};

static char *put_ip(char *p, int family, const void *address)
{
	inet_ntop(family, address, p, INET6_ADDRSTRLEN);
	return p + strlen(p);
}

static void put_inet6(char *p, const struct sockaddr_in6 *address)
{
	p = put_ip(stpcpy(p, "["), AF_INET6, &address->sin6_addr);
	if (address->sin6_scope_id)
		p += sprintf(p, "%%%u", address->sin6_scope_id);
	sprintf(p, "]:%u", ntohs(address->sin6_port));
}

/*
 * An abstract name begins with a NUL and may hold more, which are all shown as "@". Only the
 * length of the address says where it ends. A whole structure is most likely one whose
 * length was not known, so there the name ends at its next NUL.
 */
static void put_local(char *p, const struct sockaddr_un *address, size_t size)
{
	const char *path = address->sun_path;
	size_t length = size - offsetof(struct sockaddr_un, sun_path);

	if (!length) {
		sprintf(p, "(unnamed)");
		return;
	}
	if (*path || size == sizeof(*address))
		length = 1 + strnlen(path + 1, length - 1);
	for (size_t i = 0; i < length; i++)
		*p++ = path[i] ?: '@';
	*p = '\0';
}

static void put_netlink(char *p, const struct sockaddr_nl *address)
{
	p += sprintf(p, "netlink:%u", address->nl_pid);
	if (address->nl_groups)
		sprintf(p, "/%#x", address->nl_groups);
}

static void put_other(char *p, const union socket_address *address, size_t size)
{
	p += sprintf(p, "family%u:", address->family);
	for (size_t i = sizeof(address->family); i < size; i++)
		p += sprintf(p, "%02x", address->bytes[i]);
}

static void put_socket_address(char *p, const char *data, size_t size)
{
	union socket_address address;

	size = MIN(size, sizeof(address.bytes));
	memset(&address, 0, sizeof(address));
	memcpy(&address, data, size);

	if (address.family == AF_INET && size >= offsetof(struct sockaddr_in, sin_zero))
		sprintf(put_ip(p, AF_INET, &address.inet.sin_addr), ":%u",
			ntohs(address.inet.sin_port));
	else if (address.family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id))
		put_inet6(p, &address.inet6);
	else if (address.family == AF_UNIX)
		put_local(p, &address.local, size);
	else if (address.family == AF_NETLINK && size >= sizeof(address.netlink))
		put_netlink(p, &address.netlink);
	else if (address.family == AF_UNSPEC)
		sprintf(p, "unspec");
	else
		put_other(p, &address, size);
}

bool address_text(const struct tctl_value *value, char text[ADDRESS_TEXT_SIZE])
{
	if (value->type == TCTL_VALUE_IPV4)
		put_ip(text, AF_INET, &(uint32_t){ htole32(value->u) });
	else if (value->type == TCTL_VALUE_IPV6 && value->size == sizeof(struct in6_addr))
		put_ip(text, AF_INET6, value->data);
	else if (value->type == TCTL_VALUE_SOCKADDR && value->size >= sizeof(sa_family_t))
		put_socket_address(text, value->data, value->size);
	else
		return false;
	return true;
}
