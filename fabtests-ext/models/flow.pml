/*
 * Flow control between one sender and one receiver: flow.c, pressure.c and backlog.c of prov/core.
 * The sender mixes injected, blocking and non-blocking sends. The receiver sleeps for any time, and
 * then takes the messages in order, or the last one first, or only once the sender has finished.
 *
 * Every such job must end, with all messages matched in order or with an error at the ceiling.
 * What the receiver holds stays within its allowance and what was under way, and the allowance
 * rises only while it polls and nothing else can happen, which is how a tick is modelled. A job
 * that receives in order needs no rise at all.
 *
 * mutants: NO_GIVING_WAY ONLY_FOR_RECEIVES HEADERS_ONLY NO_REOPENING INJECT_OVERTAKES SENDER_GOES_ON GROWS_ASLEEP SILENT_CEILING
 */
#define MESSAGES 7
#define RING 1
#define HEADER 1 /* what a message takes of an allowance */
#define PAYLOAD 2
#define BOUND 4
#define STEP 2
#define UNDER_WAY ((RING + 1) * (HEADER + PAYLOAD))

#define KEEP_PAYLOADS 1
#define KEEP_MESSAGES 2
#define CEILING 4

mtype = { eager, compact, rts, in_order, last_first, after_sender };

chan link = [RING] of { mtype, byte };
chan flows = [2 * MESSAGES] of { byte };
chan withheld = [MESSAGES] of { byte };

byte flow, completed, posted;
bool failed, sender_done;

byte imposed, held, allowance = BOUND, header_room = HEADER, ceiling, arrived, steps;
byte late; /* the messages that came since the receiver last changed its word */
byte cost[MESSAGES]; /* 0 unless it has arrived and is unmatched */
bool remote[MESSAGES]; /* its payload is with the sender */
bool polling, receive_posted;

#define TAKES_PAYLOADS (held + header_room < allowance)
#define FLOW_NOW ((held >= allowance -> KEEP_MESSAGES : 0) | (TAKES_PAYLOADS -> 0 : KEEP_PAYLOADS))
#ifdef SENDER_GOES_ON
#define STOPPED false
#else
#define STOPPED (flow & KEEP_MESSAGES)
#endif

inline review()
{
	if
	:: imposed != FLOW_NOW && !(imposed & CEILING) -> imposed = FLOW_NOW; late = 0; flows ! imposed
	:: else
	fi
}

inline fetch_held()
{
	for (each : 0 .. MESSAGES - 1) {
		if
		:: remote[each] && TAKES_PAYLOADS ->
			remote[each] = false; cost[each] = cost[each] + PAYLOAD; held = held + PAYLOAD;
			completed++
		:: else
		fi
	}
	each = 0
}

inline transmit(number)
{
	if
	:: flow & KEEP_PAYLOADS -> link ! rts, number
	:: else -> link ! eager, number; completed++
	fi
}

/* The sender hears the receiver before each packet; RING stands for how late that can be. */
proctype sender_progress()
{
	byte number;
end:
	do
	:: atomic { flows ? flow -> failed = flow >= CEILING }
	:: atomic { empty(flows) && nempty(withheld) && nfull(link) && !STOPPED ->
		withheld ? number; transmit(number); number = 0 }
	od
}

proctype sender()
{
	do
	:: posted == MESSAGES || failed -> break
	:: else ->
		if
		:: atomic { withheld ! posted; posted++ }
		:: atomic { withheld ! posted; posted++ }; completed == posted || failed
		:: true ->
			if
#ifdef INJECT_OVERTAKES
			:: atomic { empty(flows) && nfull(link) && !STOPPED ->
#else
			:: atomic { empty(flows) && empty(withheld) && nfull(link) && !STOPPED ->
#endif
				link ! compact, posted; posted++; completed++ }
			:: failed
			fi
		fi
	od;
	completed == posted || failed;
	sender_done = true
}

proctype receiver_progress()
{
	byte number, each;
	mtype kind;
end:
	do
	:: atomic { link ? kind, number ->
		assert(number == arrived);
		arrived++;
		late = late + ((imposed & KEEP_MESSAGES) -> 1 : 0);
		assert(late <= RING);
		cost[number] = HEADER + (kind == eager -> PAYLOAD : 0);
		remote[number] = kind == rts;
		held = held + cost[number];
		fetch_held();
		assert(held < allowance + UNDER_WAY);
		review();
		number = 0; kind = 0 }
	od
}

inline receive(number)
{
	receive_posted = true;
	atomic {
		number < arrived || failed;
		receive_posted = false;
		completed = completed + remote[number];
		remote[number] = false;
		held = held - cost[number];
		cost[number] = 0;
		fetch_held();
#ifndef NO_REOPENING
		review()
#endif
	}
}

proctype receiver(byte habit)
{
	byte next, each;

	polling = true;
	if
	:: habit == last_first -> receive(MESSAGES - 1)
	:: habit == after_sender -> sender_done
	:: else
	fi;
	for (next : 0 .. MESSAGES - 1) {
		receive(next)
	}
	assert(failed || !held);
	assert(habit != in_order || allowance == BOUND)
}

inline give_way()
{
	allowance = allowance + STEP;
	steps = (steps + 1) % 2;
	if
#ifdef HEADERS_ONLY
	:: true -> header_room = header_room + STEP
#else
	:: (imposed & KEEP_MESSAGES) && steps -> header_room = header_room + STEP
	:: else -> header_room = HEADER
#endif
	fi;
	fetch_held();
	review()
}

proctype ticks()
{
	byte each;
end:
	do
#ifdef GROWS_ASLEEP
	:: atomic { imposed && allowance < ceiling -> assert(polling); give_way() }
#endif
#ifdef ONLY_FOR_RECEIVES
	:: atomic { timeout && polling && receive_posted && imposed && !(imposed & CEILING) ->
#else
	:: atomic { timeout && polling && imposed && !(imposed & CEILING) ->
#endif
		if
#ifdef NO_GIVING_WAY
		:: false
#else
		:: allowance < ceiling -> give_way()
#endif
#ifndef SILENT_CEILING
		:: allowance >= ceiling -> imposed = imposed | CEILING; flows ! imposed
#endif
		fi }
	od
}

init
{
	byte habit;

	if
	:: ceiling = BOUND + STEP
	:: ceiling = 2 * MESSAGES * (HEADER + PAYLOAD)
	fi;
	atomic { run sender(); run sender_progress(); run receiver_progress(); run ticks() }
	if
	:: habit = in_order
	:: habit = last_first
	:: habit = after_sender
	fi;
	run receiver(habit);
	sender_done;
	assert(!failed || ceiling == BOUND + STEP)
}
