/* Ways for the last rank to end the job, while the others compute or wait. */
#include "scenarios.h"

#include <gasnet_ratomic.h>
#include <signal.h>
#include <unistd.h>

static void on_quit(int signal)
{
	static const char note[] = "got SIGQUIT\n";

	(void)signal;
	/* NOLINTNEXTLINE(bugprone-signal-handler): GASNet allows this call in this handler. */
	gasnet_exit(write(STDOUT_FILENO, note, sizeof(note) - 1));
}

static void exit_in_handler(gex_Token_t token)
{
	(void)token;
	gasnet_exit(11);
}

static void reply_twice(gex_Token_t token)
{
	gex_AM_ReplyShort(token, 200, 0);
	gex_AM_ReplyShort(token, 200, 0);
}

static void misuse_atomic(size_t offset, gex_OP_t op)
{
	gex_AD_t ad;

	gex_AD_Create(&ad, world, GEX_DT_U64, GEX_OP_ADD, 0);
	gex_AD_OpNBI_U64(ad, NULL, 0, segment_of(0) + offset, op, 1, 0, 0);
}

static void call_self(void (*handler)(gex_Token_t token))
{
	gex_AM_Entry_t entry = { .gex_fnptr = (gex_AM_Fn_t)handler };

	CHECK(!gex_EP_RegisterHandlers(endpoint, &entry, 1));
	gex_AM_RequestShort(world, me, entry.gex_index, 0);
}

static void commit_fault(const char *name)
{
	char *start = segment_of(0), *end = start + SEGMENT_SIZE, bytes[16] = "";

	if (!strcmp(name, "exit"))
		gasnet_exit(7);
	else if (!strncmp(name, "return", 6))
		exit(0);
	else if (!strcmp(name, "exit-in-handler"))
		call_self(exit_in_handler);
	else if (!strncmp(name, "signal-", 7))
		raise(strtol(name + 7, NULL, 10));
	else if (!strcmp(name, "handler"))
		gex_AM_RequestShort(world, me, 1, 0, 0);
	else if (!strcmp(name, "second-reply"))
		call_self(reply_twice);
	else if (!strcmp(name, "rank"))
		gex_AM_RequestShort(world, ranks, 200, 0);
	else if (!strcmp(name, "size"))
		gex_AM_RequestMedium(world, 0, 200, start, 65537, GEX_EVENT_NOW, 0);
	else if (!strcmp(name, "long"))
		gex_AM_RequestLong(world, 0, 200, bytes, 16, start - 1, GEX_EVENT_NOW, 0);
	else if (!strcmp(name, "put"))
		gex_RMA_PutBlocking(world, 0, end - 15, bytes, 16, 0);
	else if (!strcmp(name, "get"))
		gex_RMA_GetNB(world, bytes, GEX_RANK_INVALID, start, 16, 0);
	else if (!strcmp(name, "alignment"))
		misuse_atomic(4, GEX_OP_ADD);
	else if (!strcmp(name, "operation"))
		misuse_atomic(0, GEX_OP_XOR);
}

static bool is_alone(void)
{
	gex_Rank_t neighbours;

	gex_System_QueryNbrhdInfo(NULL, &neighbours, NULL);
	return neighbours == 1;
}

bool run_fault(const char *name)
{
	if (!strcmp(name, "catch")) {
		signal(SIGQUIT, on_quit);
		return true;
	}
	if (!strcmp(name, "differ")) {
		barrier(world);
		exit(me == ranks - 1 ? 5 : 0);
	}
	if (strncmp(name, "fault=", 6) != 0)
		return false;
	printf("rank %u was here\n", me);
	barrier(world);
	if (me == ranks - 1) {
		dprintf(STDOUT_FILENO, "ready\n");
		commit_fault(name + 6);
	}
	/* A rank that shares memory with no other hears of the end only as it polls. */
	if (me % 2 || (is_alone() && !strstr(name, "sleepers")))
		GASNET_BLOCKUNTIL(false);
	for (;;)
		pause();
}
