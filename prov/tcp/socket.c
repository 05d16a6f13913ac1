/* Opens sockets with the options that links need, and asks the kernel about them. */
#include "tcp/socket.h"

#include "base/fork.h"
#include "tcp/settings.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SOCKET_FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)
/* Linux 6.15 added the option, whose least value is a second. */
#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44
#endif
#define LONGEST_BACKOFF 1000
/* One lost probe or segment, or two, is no sign of death. */
#define LEAST_UNANSWERED 3

static int set_option(int fd, int level, int name, size_t value)
{
	return setsockopt(fd, level, name, &(int){ (int)value }, sizeof(int));
}

static int abandon(int fd)
{
	int error = errno;

	weft_fork_close(fd);
	return -error;
}

/* The peer's kernel answers keep-alive probes even while its process is stopped. */
static int tune(int fd)
{
	size_t timeout = tcp_settings.timeout;
	size_t idle = weft_max(timeout / 4, 1);
	size_t interval = weft_max(timeout / 10, 1);

	if (fd < 0 || set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1))
		return abandon(fd);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, idle);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval);
	set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, (timeout - idle) / interval);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_RTO_MAX_MS, LONGEST_BACKOFF);
	return fd;
}

static int open_socket(int family)
{
	return weft_fork_guard(socket(family, SOCK_STREAM | SOCKET_FLAGS, 0));
}

static bool name_end(int fd, bool own, struct weft_address *end)
{
	struct sockaddr_storage name = { 0 };
	socklen_t size = sizeof(name);

	return !(own ? getsockname(fd, (struct sockaddr *)&name, &size)
		     : getpeername(fd, (struct sockaddr *)&name, &size)) &&
	       weft_address_from_socket(end, (struct sockaddr *)&name);
}

static int open_bound(const struct in6_addr *ip, uint16_t port)
{
	struct weft_address address = { .ip = *ip, .port = port };
	struct sockaddr_storage name;
	socklen_t size = weft_address_to_socket(&address, &name);
	int fd = IN6_IS_ADDR_UNSPECIFIED(ip) ? open_socket(AF_INET6) : -1;

	if (fd >= 0) {
		struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(port) };

		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
		size = sizeof(any);
		memcpy(&name, &any, size);
	} else {
		fd = open_socket(name.ss_family);
	}
	/* A service that restarts must not wait for its old connections to time out. */
	if (fd < 0 || (port && set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1)) ||
	    bind(fd, (struct sockaddr *)&name, size))
		return abandon(fd);
	return fd;
}

int tcp_socket_listen(const struct in6_addr *ip, uint16_t *port)
{
	int fd = open_bound(ip, *port);
	struct weft_address bound;

	if (fd < 0)
		return fd;
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	/* A caller is handed over with its hello, and a silent one costs no descriptor meanwhile.
	 */
	set_option(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, tcp_settings.timeout);
	if (listen(fd, SOMAXCONN) || !name_end(fd, true, &bound))
		return abandon(fd);
	*port = bound.port;
	return fd;
}

int tcp_socket_accept(int listener)
{
	return tune(weft_fork_guard(accept4(listener, NULL, NULL, SOCKET_FLAGS)));
}

static int start_connecting(int fd, const struct sockaddr_storage *name, socklen_t size)
{
	if (fd < 0)
		return fd;
	set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, tcp_settings.timeout * 1000);
	return connect(fd, (const struct sockaddr *)name, size) && errno != EINPROGRESS
		       ? abandon(fd)
		       : fd;
}

int tcp_socket_dial(const struct in6_addr *ip, uint16_t port)
{
	struct sockaddr_storage name;
	socklen_t size =
		weft_address_to_socket(&(struct weft_address){ .ip = *ip, .port = port }, &name);
	int fd = tune(open_socket(name.ss_family));

	/* Its port, while it lingers after the close, must not keep a service from starting. */
	if (fd >= 0)
		set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	return start_connecting(fd, &name, size);
}

/* TCP's simultaneous open joins a socket to its own address. */
int tcp_socket_loop(void)
{
	struct in6_addr loopback = weft_ip_from_ipv4(htonl(INADDR_LOOPBACK));
	struct sockaddr_storage name;
	socklen_t size = sizeof(name);
	int fd = open_bound(&loopback, 0);

	if (fd < 0)
		return fd;
	if (getsockname(fd, (struct sockaddr *)&name, &size))
		return abandon(fd);
	return start_connecting(tune(fd), &name, size);
}

void tcp_socket_be_patient(int fd)
{
	set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
}

ssize_t tcp_socket_write(int fd, struct iovec *parts, size_t count)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };
	ssize_t length = count == 1 ? syscall(SYS_sendto, fd, parts->iov_base, parts->iov_len,
					      MSG_NOSIGNAL, NULL, 0)
				    : syscall(SYS_sendmsg, fd, &message, MSG_NOSIGNAL);

	return length < 0 ? -errno : length;
}

ssize_t tcp_socket_read(int fd, struct iovec *parts, size_t count)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };
	ssize_t length = count == 1 ? syscall(SYS_recvfrom, fd, parts->iov_base, parts->iov_len, 0,
					      NULL, NULL)
				    : syscall(SYS_recvmsg, fd, &message, 0);

	return length < 0 ? -errno : length;
}

int tcp_socket_say(int fd, const void *message, size_t size)
{
	ssize_t length = tcp_socket_write(fd, &(struct iovec){ (void *)message, size }, 1);

	if (length < 0)
		return (int)length;
	return (size_t)length == size ? 0 : -ENOBUFS;
}

int tcp_socket_hear(int fd, void *message, size_t size, size_t *filled)
{
	ssize_t length = tcp_socket_read(
		fd, &(struct iovec){ (char *)message + *filled, size - *filled }, 1);

	if (length <= 0)
		return length ? (int)length : -ECONNRESET;
	*filled += length;
	if (*filled < size)
		return -EAGAIN;
	*filled = 0;
	return 0;
}

bool tcp_socket_has_ended(int fd)
{
	char byte;
	ssize_t length = recv(fd, &byte, 1, MSG_PEEK);

	return !length || (length < 0 && errno != EAGAIN);
}

size_t tcp_socket_room(int fd)
{
	uint32_t memory[SK_MEMINFO_VARS];
	socklen_t size = sizeof(memory);

	if (getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &size))
		return 0;
	return memory[SK_MEMINFO_SNDBUF] -
	       weft_min(memory[SK_MEMINFO_SNDBUF], memory[SK_MEMINFO_WMEM_QUEUED]);
}

size_t tcp_socket_unacknowledged(int fd)
{
	int bytes;

	return ioctl(fd, SIOCOUTQ, &bytes) ? SIZE_MAX : (size_t)bytes;
}

/* A stopped peer's host answers each probe of its closed window, however seldom they come. */
bool tcp_socket_is_unanswered(int fd, size_t milliseconds)
{
	struct tcp_info info;
	socklen_t size = sizeof(info);

	if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) ||
	    weft_min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) < milliseconds)
		return false;
	return info.tcpi_probes >= LEAST_UNANSWERED ||
	       (info.tcpi_retransmits && info.tcpi_last_data_sent < info.tcpi_last_ack_recv);
}

bool tcp_socket_own_ip(int fd, struct in6_addr *ip)
{
	struct weft_address own;

	if (!name_end(fd, true, &own))
		return false;
	*ip = own.ip;
	return true;
}

static void name_in_request(const struct weft_address *end, __be32 ip[4], __be16 *port)
{
	*port = htons(end->port);
	if (IN6_IS_ADDR_V4MAPPED(&end->ip))
		ip[0] = end->ip.s6_addr32[3];
	else
		memcpy(ip, &end->ip, sizeof(end->ip));
}

/* sock_diag(7) finds the other end by its addresses. One that has been closed has no owner. */
bool tcp_socket_is_from_own_user(int fd)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { .header = { .nlmsg_len = sizeof(request),
				  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
				  .nlmsg_flags = NLM_F_REQUEST },
		      .body = { .sdiag_protocol = IPPROTO_TCP,
				.id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } };
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} answer;
	struct inet_diag_sockid *id = &request.body.id;
	struct weft_address own, other;
	bool answered;
	int kernel;

	if (!name_end(fd, true, &own) || !name_end(fd, false, &other))
		return false;
	request.body.sdiag_family = IN6_IS_ADDR_V4MAPPED(&own.ip) ? AF_INET : AF_INET6;
	name_in_request(&other, id->idiag_src, &id->idiag_sport);
	name_in_request(&own, id->idiag_dst, &id->idiag_dport);
	kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCKET_FLAGS, NETLINK_SOCK_DIAG);
	if (kernel < 0)
		return false;
	answered = send(kernel, &request, sizeof(request), 0) == sizeof(request) &&
		   recv(kernel, &answer, sizeof(answer), 0) == sizeof(answer);
	close(kernel);
	return answered && answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
	       answer.body.idiag_state == TCP_ESTABLISHED && answer.body.idiag_uid == geteuid();
}
