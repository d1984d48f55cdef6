// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/sockets.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_LISTED 200000
#define INODE_COLUMN 9

/* An IPv4 address is kept as an IPv6 socket sees it, so that the two ends of a connection match. */
struct inet_end {
	struct in6_addr address;
	u32 port;
};

struct inet_socket {
	u64 inode;
	struct inet_end own, peer;
	u16 protocol;
};

void sockets_free(struct sockets *sockets)
{
	array_free(&sockets->inet);
	map_free(&sockets->by_inode);
	map_free(&sockets->by_ends);
}

/* ADDRESS:PORT in hexadecimal, where the address is one or four words as they lie in memory. */
static bool parse_end(const char *text, struct inet_end *end)
{
	size_t words = strcspn(text, ":") / 8;

	if ((words != 1 && words != 4) || text[8 * words] != ':')
		return false;
	*end = (struct inet_end){ .address.s6_addr32[2] = htonl(0xffff),
				  .port = strtoul(text + 8 * words + 1, NULL, 16) };
	for (size_t i = 0; i < words; i++) {
		char word[9] = "";

		memcpy(word, text + 8 * i, 8);
		end->address.s6_addr32[4 - words + i] = strtoul(word, NULL, 16);
	}
	return true;
}

static u64 key_of_ends(const struct inet_end *own, const struct inet_end *peer, u16 protocol)
{
	return hash_u64(hash_bytes(own, sizeof(*own))) + hash_bytes(peer, sizeof(*peer)) + protocol;
}

static void add_line(struct sockets *sockets, char *line, u16 protocol)
{
	struct inet_socket socket = { .protocol = protocol };
	char *columns[INODE_COLUMN + 1], *rest;

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		columns[i] = strtok_r(i ? NULL : line, " ", &rest);
		if (!columns[i])
			return;
	}
	socket.inode = strtoull(columns[INODE_COLUMN], NULL, 10);
	if (!socket.inode || !parse_end(columns[1], &socket.own) ||
	    !parse_end(columns[2], &socket.peer))
		return;
	array_push(&sockets->inet, socket);
	map_set(&sockets->by_inode, socket.inode, sockets->inet.count);
	map_set(&sockets->by_ends, key_of_ends(&socket.own, &socket.peer, protocol),
		sockets->inet.count);
}

static void read_lists(struct sockets *sockets, u32 tid)
{
	static const char *const lists[] = { "tcp", "tcp6", "udp", "udp6" };
	char path[48], line[256];
	size_t lines = 0;

	sockets_free(sockets);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		snprintf(path, sizeof(path), "/proc/%u/net/%s", tid, lists[i]);

		FILE *file = fopen(path, "re");

		if (!file)
			continue;
		while (lines++ < MAX_LISTED && fgets(line, sizeof(line), file))
			add_line(sockets, line, *lists[i] == 't' ? IPPROTO_TCP : IPPROTO_UDP);
		fclose(file);
	}
}

static u64 look_up_inet(struct sockets *sockets, u32 tid, struct open_file *socket)
{
	if (!map_get(&sockets->by_inode, socket->inode) && ration_begin(&sockets->ration)) {
		read_lists(sockets, tid);
		ration_end(&sockets->ration);
	}

	u64 place = map_get(&sockets->by_inode, socket->inode);

	if (!place)
		return 0;

	const struct inet_socket *found = &sockets->inet.items[place - 1];

	socket->family = AF_INET6;
	socket->protocol = found->protocol;
	socket->own_port = found->own.port;
	socket->peer_port = found->peer.port;
	socket->name_size = sizeof(found->peer.address);
	memcpy(socket->name, &found->peer.address, socket->name_size);
	place = map_get(&sockets->by_ends, key_of_ends(&found->peer, &found->own, found->protocol));
	return place ? sockets->inet.items[place - 1].inode : 0;
}

/* Takes its address, if it has one, and its peer. False if there is no such socket. */
static bool ask_about_unix(int netlink, u32 inode, struct open_file *socket, u32 *peer)
{
	struct {
		struct nlmsghdr head;
		struct unix_diag_req body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		      { .sdiag_family = AF_UNIX,
			.udiag_ino = inode,
			.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
			.udiag_cookie = { UINT32_MAX, UINT32_MAX } } };
	struct {
		struct nlmsghdr head;
		struct unix_diag_msg body;
		struct rtattr attributes[128];
	} reply;
	ssize_t left = send(netlink, &request, sizeof(request), 0) < 0 ?
			       -1 :
			       recv(netlink, &reply, sizeof(reply), MSG_DONTWAIT);

	left -= (ssize_t)(sizeof(reply.head) + sizeof(reply.body));
	if (left < 0 || reply.head.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return false;
	socket->family = AF_UNIX;
	for (struct rtattr *at = reply.attributes; RTA_OK(at, left); at = RTA_NEXT(at, left)) {
		if (at->rta_type == UNIX_DIAG_PEER && RTA_PAYLOAD(at) == sizeof(*peer))
			memcpy(peer, RTA_DATA(at), sizeof(*peer));
		if (at->rta_type != UNIX_DIAG_NAME)
			continue;
		socket->name_size = min_u64(RTA_PAYLOAD(at), MAX_FILE_NAME);
		memcpy(socket->name, RTA_DATA(at), socket->name_size);
	}
	return true;
}

/* This sees only our own network namespace. A connection has its address at the end that accepted it. */
static u64 look_up_unix(struct open_file *file)
{
	int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	u32 peer = 0;

	if (netlink < 0)
		return 0;
	if (ask_about_unix(netlink, file->inode, file, &peer) && peer && !file->name_size)
		ask_about_unix(netlink, peer, file, &(u32){ 0 });
	close(netlink);
	return peer;
}

u64 sockets_look_up(struct sockets *sockets, u32 tid, struct open_file *socket)
{
	u64 peer = !socket->family || socket->family == AF_UNIX ? look_up_unix(socket) : 0;

	if (!socket->family || socket->family == AF_INET || socket->family == AF_INET6)
		peer = look_up_inet(sockets, tid, socket);
	return peer;
}
