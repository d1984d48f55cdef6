// SPDX-License-Identifier: GPL-2.0-or-later
/* Sends datagrams over the loopback device to a socket of its own, which never reads them. */
#include <netinet/in.h>
#include <sys/socket.h>

#include "workload.h"

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	need_arguments(argc, 1, "SECONDS");
	CHECK(bind(fd, name, size) == 0 && getsockname(fd, name, &size) == 0);
	for (int64_t end = wall_ns() + amount(argv[1], SECOND); wall_ns() < end;)
		CHECK(sendto(fd, "x", 1, 0, name, size) == 1);
	return 0;
}
