/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One class of userlib/cache: the four sequences of rseq.h, the drain of drain.c and changes of
 * limit, with preemption and migration at any step. Each access to shared memory is a step, and
 * memory is sequentially consistent. The claim is that no block is ever lost or in two places.
 * Defining NO_FENCE, NO_CLOSE, NO_RESTART or COMMIT_OUTSIDE breaks it.
 */

#define CPUS	2
#define THREADS	2
#define BLOCKS	2	/* numbered from 1, as 0 is NULL */
#define DEPTH	2
#define BATCH	2

/* The cache after the last stands for the closed stacks. */
#define CLOSED	CPUS

byte top[CPUS + 1], limit[CPUS + 1];
byte slots[(CPUS + 1) * (DEPTH + 1)];
bool closed[CPUS];
#define slot(cache, position) slots[(cache) * (DEPTH + 1) + (position)]

/* With the program or in a bin. */
bool outside[BLOCKS + 1] = true;
/* Given to a push that has not ended. */
bool in_hand[BLOCKS + 1];

/* Not part of the state, and so used only inside a d_step. */
hidden byte b, c, p, places;

inline check_blocks()
{
	for (b : 1 .. BLOCKS) {
		places = outside[b] + in_hand[b];
		for (c : 0 .. CPUS - 1) {
			for (p : 1 .. top[c]) {
				places = places + (slot(c, p) == b)
			}
		}
		assert(places == 1)
	}
	assert(top[CLOSED] == 0)
}

inline hand_out(which)
{
	assert(which && !outside[which]);
	outside[which] = true
}

/* The kernel */

/* The CPU on which each thread is inside a critical section, or one of these. */
#define NO_SECTION	CPUS
#define INTERRUPTED	(CPUS + 1)
byte cpu_of[THREADS] = NO_SECTION;

/* An abort writes nothing to a cache, so taking it first loses no behaviour. */
#define NO_ABORT_DUE (cpu_of[0] != INTERRUPTED && cpu_of[1] != INTERRUPTED)

inline interrupt(cpu)
{
	cpu_of[0] = (cpu_of[0] == cpu -> INTERRUPTED : cpu_of[0]);
	cpu_of[1] = (cpu_of[1] == cpu -> INTERRUPTED : cpu_of[1])
}

/* Preempts whoever is there. A signal handler, or the next holder of an mm_cid, does the same. */
inline run_on(cpu)
{
#ifndef NO_RESTART
	interrupt(cpu);
#endif
	cpu_of[_pid] = cpu
}

/* membarrier() reaches the CPUs one at a time. */
inline fence()
{
#ifdef NO_FENCE
	skip
#else
	d_step { interrupt(0) }
	d_step { interrupt(1) }
#endif
}

/* The next instruction of a critical section. The thread may lose its CPU at any of them. */
#define STEP(instruction) if :: cpu_of[_pid] != INTERRUPTED -> instruction :: true -> goto abort fi

/* The sequences */

#define MORE_TO_PUSH (pushing && moved < count && new_top < end)
#define MORE_TO_POP (!pushing && moved < count && blocks[moved])

inline take(which)
{
	outside[which] = false;
	in_hand[which] = true;
	blocks[count] = which;
	count++;
	pushing = true
}

/* The store to top if any block moved, and what the caller then believes. */
inline finish()
{
	if
	:: moved -> top[cache] = new_top
	:: else
	fi;
	for (p : 0 .. BATCH - 1) {
		in_hand[blocks[p]] = in_hand[blocks[p]] && !pushing;
		if
		:: (pushing -> p < count - moved : p < moved) -> hand_out(blocks[p])
		:: else
		fi;
		blocks[p] = 0
	}
	check_blocks();
	count = 0; pushing = false; cache = 0; new_top = 0; end = 0; moved = 0;
	cpu_of[_pid] = NO_SECTION
}

/*
 * A pop or a push is a batch of one. After an abort the thread may choose any sequence on any CPU,
 * which includes a restart after a migration.
 */
active [THREADS] proctype thread() provided (NO_ABORT_DUE || cpu_of[_pid] == INTERRUPTED)
{
	byte blocks[BATCH], count, cache, new_top, end, moved;
	bool pushing;

begin:
	atomic {
		if
		:: count = 1
		:: count = BATCH
		:: outside[1] -> take(1)
		:: outside[2] -> take(2)
		:: outside[1] && outside[2] -> take(1); take(2)
		fi;
		if
		:: d_step { run_on(0) }
		:: d_step { run_on(1) }
		fi
	}
	atomic { STEP(cache = (closed[cpu_of[_pid]] -> CLOSED : cpu_of[_pid])) }
	atomic { STEP(new_top = top[cache]) }
	if
	:: atomic { pushing -> STEP(end = limit[cache]) }
	:: atomic { !pushing -> STEP(blocks[0] = slot(cache, new_top)) }
	fi;
	do
	:: atomic {
		MORE_TO_PUSH ->
		STEP(new_top++; moved++; slot(cache, new_top) = blocks[count - moved])
	}
	:: atomic {
		MORE_TO_POP ->
		STEP(new_top--; moved++; if
		     :: moved < count -> blocks[moved] = slot(cache, new_top)
		     :: else
		     fi)
	}
	:: atomic {
		!MORE_TO_PUSH && !MORE_TO_POP ->
#ifdef COMMIT_OUTSIDE
		STEP(cpu_of[_pid] = NO_SECTION)
	}
	atomic {
		d_step { finish() }
#else
		STEP(d_step { finish() });
#endif
		goto begin
	}
	od;
abort:
	atomic { moved = 0; d_step { finish() } }
	goto begin
}

/* The drain */

inline free_excess()
{
	do
	:: atomic { top[0] > limit[0] -> position = top[0] }
		block = slot(0, position);
		d_step {
			top[0] = position - 1;
			hand_out(block);
			check_blocks();
			position = 0; block = 0
		}
	:: else -> break
	od
}

/* Whoever holds the lock of cache 0. The other cache is only somewhere to migrate to. */
active proctype lock_holder() provided (NO_ABORT_DUE)
{
	byte position, block;

	limit[1] = 1;
	do
	:: limit[0] = 0
	:: limit[0] = 1
	:: limit[0] = DEPTH
	:: top[0] > limit[0] ->
#ifndef NO_CLOSE
		closed[0] = true;
#endif
		if
		:: fence(); free_excess()
		:: skip /* membarrier() was refused */
		fi;
		closed[0] = false
	od
}
