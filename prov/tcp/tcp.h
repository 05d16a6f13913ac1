/* The state of the TCP transport. */
#ifndef WEFT_TCP_TCP_H
#define WEFT_TCP_TCP_H

#include "base/interface.h"
#include "tcp/wire.h"

/* What an event of the device's `wait_fd` points at. */
struct tcp_source {
	enum {
		TCP_LISTENER,
		TCP_CALLER,
		TCP_DIAL,
		TCP_TIMER,
		TCP_TRAFFIC
	} type;
	int fd; /* or -1 */
};

/* Connections that have yet to become links, oldest first. */
struct tcp_lobby {
	struct weft_list callers;
	size_t count;
};

struct tcp_device {
	struct weft_device base;
	struct tcp_source traffic; /* an epoll set of links, which `wait_fd` follows while armed */
	size_t watched;            /* links in that set */
	uint64_t next_look;        /* at it */
	struct weft_list busy;     /* links that each poll reads without asking epoll */
	struct weft_list due;      /* links that hold frames, owe a receipt or are broken */
	char *staging;             /* for whichever link is being read */
	uint32_t turn;             /* counts the calls of `progress` */
	bool in_turn;
	bool armed;

	/* The timer rings at the earlier of two times, each of which may be WEFT_NEVER. */
	struct tcp_source timer;
	uint64_t release_time; /* of what is due */
	uint64_t chore_time;   /* of the handshakes */
	bool holding;          /* `release_time` was set for what is due now */
	uint64_t trust;        /* what the application has earned of a longer hold for receipts */

	struct weft_list links;
	struct weft_list dialling;
	struct weft_list paused_ports;
	struct tcp_lobby strangers; /* have shown no token yet */
	struct tcp_lobby challenged;
	int spare_fd; /* makes room to tell a caller that there is none */
};

struct tcp_port {
	struct weft_port base;
	struct tcp_device *device;
	struct tcp_source listener;
	struct weft_address address;
	struct weft_interfaces interfaces;
	bool started;
	bool own_user_only;
	bool restricted; /* to `interfaces`, though it listens on all */
	struct weft_list paused_entry;
};

/* An attempt to reach a peer at one of its addresses. */
struct tcp_dial {
	struct tcp_source source;
	struct tcp_link *link;
	struct in6_addr ip;
	enum {
		TCP_CONNECTING,
		TCP_GREETED,
		TCP_AWAITS_VERDICT
	} stage;
	uint64_t nonce;
	size_t filled;
	struct tcp_reply reply;
};

struct tcp_call {
	struct tcp_dial dials[WEFT_ADDRESS_IPS]; /* the likeliest first */
	size_t count;
	size_t started; /* in this round */
	uint64_t precedence;
	uint64_t next_time; /* of the next dial or round */
	uint64_t paused;    /* between rounds so far */
	/* The most telling failure of this round, and how long it is worth trying again. */
	const struct tcp_setback *setback;
	struct weft_list entry;
};

/* A part of the reserved packet that is still in the caller's memory. */
struct tcp_loan {
	size_t offset;
	const char *bytes;
	size_t length;
};

/* The end of a packet that awaits confirmation, by both of the link's counts. */
struct tcp_mark {
	uint32_t packets;
	uint32_t bytes;
};

/* Each of these parts of the window ends with a packet that asks for a receipt. */
#define TCP_WINDOW_PARTS 4

/*
 * Sockets hold megabytes, which a receiver would have to take after it has told its sender to stop.
 * So only a window's worth of packets goes ahead of the receipts.
 */
struct tcp_window {
	size_t part_size;
	size_t filled;                   /* of the current part */
	unsigned oldest;                 /* of `ends` */
	uint32_t ends[TCP_WINDOW_PARTS]; /* of the last parts, as counts of packets */
};

struct tcp_output {
	struct tcp_window window;
	char *buffer;
	size_t capacity;
	size_t head; /* the first byte that the kernel lacks */
	size_t tail;
	uint32_t packets;
	uint32_t bytes;     /* that the kernel has taken */
	uint32_t receipted; /* packets */
	uint32_t asked;     /* `packets` when a close last asked for a receipt */
	bool blocked;       /* until epoll reports room */
	bool in_flight;     /* the peer's host may not have acknowledged everything */
	bool used;          /* since the last tick */
	/* When `commit` last wrote. What follows within the same turn, and soon, is a burst. */
	uint32_t write_turn;
	uint64_t write_time;
	size_t loan_count;
	struct tcp_loan loans[WEFT_IOV_LIMIT];
	/* A ring, whose capacity is a power of two. */
	struct tcp_mark *marks;
	uint32_t mark_capacity;
	uint32_t first_mark;
	uint32_t mark_end;
};

struct tcp_input {
	struct tcp_frame
		frame;  /* the one that is incomplete, or as much of its header as has come */
	size_t missing; /* of its body */
	char *body;     /* NULL if that is delivered as it comes */
	int lead; /* bytes of the next header that have come; negative while padding is missing */
	bool in_long_payloads; /* the last read that found plenty went to its place */
	uint32_t packets;
	uint32_t receipted;
	bool owes_receipt;
	unsigned polls_left; /* until the receipt goes by itself */
	uint64_t time;       /* of the last arrival */
};

enum tcp_state {
	TCP_DIALLING,
	TCP_OPEN,
	TCP_BROKEN, /* its owner has yet to hear of it */
};

struct tcp_link {
	struct weft_link base;
	struct tcp_device *device;
	int fd;
	enum tcp_state state;
	uint32_t events; /* for which the device's `traffic` watches it */
	struct tcp_output out;
	struct tcp_input in;
	struct weft_list busy_entry;
	struct weft_list due_entry;

	int error;
	const char *why;
	bool unread;           /* at its break, the socket may have held more */
	unsigned silent_ticks; /* in a row on which the peer's host seemed dead */
	uint64_t parting_time; /* 0 until it parts */

	struct tcp_port *port;
	struct weft_address peer;
	struct tcp_call call;
	struct weft_list entry;
};

weft_inline struct tcp_device *tcp_device_of(struct weft_device *device)
{
	return weft_container_of(device, struct tcp_device, base);
}

weft_inline struct tcp_port *tcp_port_of(struct weft_port *port)
{
	return weft_container_of(port, struct tcp_port, base);
}

weft_inline struct tcp_link *tcp_link_of(struct weft_link *link)
{
	return weft_container_of(link, struct tcp_link, base);
}

#endif
