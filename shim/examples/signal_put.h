/*
 * A put that raises a numbered signal at its target: a notified put on weft, and a Long Active
 * Message on any other GASNet. A signal must be awaited before it is raised again.
 */
#ifndef SIGNAL_PUT_H
#define SIGNAL_PUT_H

#include "example.h"

#ifdef GASNET_WEFT
#include <gasnet_weft.h>

static inline void prepare_signals(int count)
{
	require(count <= GEXW_NOTIFICATIONS, "a smaller problem");
}

static inline void signal_put(int peer, void *target, void *source, size_t size, int signal)
{
	gexw_PutNotify(team, peer, target, source, size, signal, 1);
}

static inline void await_signal(int signal)
{
	gexw_NotifyWaitSome(signal, 1, NULL, GEXW_BLOCK);
	gexw_NotifyReset(signal);
}
#else
static volatile bool *raised;

static void on_signal(gex_Token_t token, void *data, size_t size, gex_AM_Arg_t signal)
{
	raised[signal] = true;
}

static inline void prepare_signals(int count)
{
	gex_AM_Entry_t entry = { GEX_AM_INDEX_BASE, (gex_AM_Fn_t)on_signal,
				 GEX_FLAG_AM_LONG | GEX_FLAG_AM_REQUEST, 1 };

	raised = allocate(count, sizeof(*raised));
	gex_EP_RegisterHandlers(endpoint, &entry, 1);
}

static inline void signal_put(int peer, void *target, void *source, size_t size, int signal)
{
	gex_AM_RequestLong1(team, peer, GEX_AM_INDEX_BASE, source, size, target, GEX_EVENT_NOW, 0,
			    signal);
}

static inline void await_signal(int signal)
{
	GASNET_BLOCKUNTIL(raised[signal]);
	raised[signal] = false;
}
#endif

#endif
