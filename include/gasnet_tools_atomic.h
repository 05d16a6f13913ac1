/*
 * Memory fences and atomic integers of the GASNet tools; include <gasnet_tools.h> instead.
 * They use the compiler's built-in form of C11 atomics, which C++ shares.
 */
#ifndef GASNET_TOOLS_ATOMIC_H
#define GASNET_TOOLS_ATOMIC_H

#include <stdint.h>

#define gasnett_compiler_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define gasnett_local_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define gasnett_local_wmb() __atomic_thread_fence(__ATOMIC_RELEASE)
#define gasnett_local_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)

#if GASNETT_THREAD_SAFE
#define gasnett_weak_rmb() gasnett_local_rmb()
#define gasnett_weak_wmb() gasnett_local_wmb()
#define gasnett_weak_mb() gasnett_local_mb()
#else
#define gasnett_weak_rmb() gasnett_compiler_fence()
#define gasnett_weak_wmb() gasnett_compiler_fence()
#define gasnett_weak_mb() gasnett_compiler_fence()
#endif

#define GASNETT_ATOMIC_NONE 0
#define GASNETT_ATOMIC_RMB_PRE 0x01
#define GASNETT_ATOMIC_WMB_PRE 0x02
#define GASNETT_ATOMIC_MB_PRE 0x03
#define GASNETT_ATOMIC_RMB_POST 0x04
#define GASNETT_ATOMIC_WMB_POST 0x08
#define GASNETT_ATOMIC_MB_POST 0x0c
#define GASNETT_ATOMIC_RMB_POST_IF_TRUE 0x10
#define GASNETT_ATOMIC_RMB_POST_IF_FALSE 0x20
#define GASNETT_ATOMIC_REL GASNETT_ATOMIC_WMB_PRE
#define GASNETT_ATOMIC_ACQ GASNETT_ATOMIC_RMB_POST
#define GASNETT_ATOMIC_ACQ_IF_TRUE GASNETT_ATOMIC_RMB_POST_IF_TRUE
#define GASNETT_ATOMIC_ACQ_IF_FALSE GASNETT_ATOMIC_RMB_POST_IF_FALSE

static inline void gasneti_fence(int read, int write)
{
	if (read && write)
		gasnett_local_mb();
	else if (read)
		gasnett_local_rmb();
	else if (write)
		gasnett_local_wmb();
}

static inline void gasneti_fence_before(int flags)
{
	gasneti_fence(flags & GASNETT_ATOMIC_RMB_PRE, flags & GASNETT_ATOMIC_WMB_PRE);
}

/* A conditional fence is taken either way: stronger than asked, and cheaper than a branch. */
static inline void gasneti_fence_after(int flags)
{
	gasneti_fence(flags & (GASNETT_ATOMIC_RMB_POST | GASNETT_ATOMIC_RMB_POST_IF_TRUE |
			       GASNETT_ATOMIC_RMB_POST_IF_FALSE),
		      flags & GASNETT_ATOMIC_WMB_POST);
}

/* Clients may cast a pointer to any scalar of the same width to these types. */
typedef struct __attribute__((__may_alias__)) {
	uint32_t gasneti_value;
} gasnett_atomic32_t, gasnett_strongatomic32_t, gasnett_atomic_t, gasnett_strongatomic_t;

typedef struct __attribute__((__may_alias__, __aligned__(8))) {
	uint64_t gasneti_value;
} gasnett_atomic64_t, gasnett_strongatomic64_t;

typedef uint32_t gasnett_atomic_val_t, gasnett_strongatomic_val_t;
typedef int32_t gasnett_atomic_sval_t, gasnett_strongatomic_sval_t;

#define GASNETT_ATOMIC_MAX UINT32_MAX
#define GASNETT_ATOMIC_SIGNED_MIN INT32_MIN
#define GASNETT_ATOMIC_SIGNED_MAX INT32_MAX
#define GASNETT_STRONGATOMIC_MAX UINT32_MAX
#define GASNETT_STRONGATOMIC_SIGNED_MIN INT32_MIN
#define GASNETT_STRONGATOMIC_SIGNED_MAX INT32_MAX
#define GASNETT_HAVE_ATOMIC_ADD_SUB 1
#define GASNETT_HAVE_ATOMIC_CAS 1
#define GASNETT_HAVE_STRONGATOMIC_ADD_SUB 1
#define GASNETT_HAVE_STRONGATOMIC_CAS 1

#define gasnett_atomic_signed(value) ((gasnett_atomic_sval_t)(value))
#define gasnett_strongatomic_signed gasnett_atomic_signed

/* clang-format off */
#define gasnett_atomic32_init(value) { (uint32_t)(value) }
#define gasnett_atomic64_init(value) { (uint64_t)(value) }
/* clang-format on */
#define gasnett_atomic_init gasnett_atomic32_init
#define gasnett_strongatomic_init gasnett_atomic32_init
#define gasnett_strongatomic32_init gasnett_atomic32_init
#define gasnett_strongatomic64_init gasnett_atomic64_init

/* Defines the operations of one family. Unless `locked`, updates are an ordinary load and store. */
#define GASNETI_DEFINE_ATOMICS(family, word, locked)                                               \
	static inline word family##_read(const family##_t *atomic, int flags)                      \
	{                                                                                          \
		gasneti_fence_before(flags);                                                       \
		word value = __atomic_load_n(&atomic->gasneti_value, __ATOMIC_RELAXED);            \
		gasneti_fence_after(flags);                                                        \
		return value;                                                                      \
	}                                                                                          \
	static inline void family##_set(family##_t *atomic, word value, int flags)                 \
	{                                                                                          \
		gasneti_fence_before(flags);                                                       \
		__atomic_store_n(&atomic->gasneti_value, value, __ATOMIC_RELAXED);                 \
		gasneti_fence_after(flags);                                                        \
	}                                                                                          \
	static inline word family##_add(family##_t *atomic, word operand, int flags)               \
	{                                                                                          \
		gasneti_fence_before(flags);                                                       \
		word sum = (locked) ? __atomic_add_fetch(&atomic->gasneti_value, operand,          \
							 __ATOMIC_RELAXED)                         \
				    : (atomic->gasneti_value += operand);                          \
		gasneti_fence_after(flags);                                                        \
		return sum;                                                                        \
	}                                                                                          \
	static inline word family##_swap(family##_t *atomic, word value, int flags)                \
	{                                                                                          \
		gasneti_fence_before(flags);                                                       \
		value = __atomic_exchange_n(&atomic->gasneti_value, value, __ATOMIC_RELAXED);      \
		gasneti_fence_after(flags);                                                        \
		return value;                                                                      \
	}                                                                                          \
	static inline int family##_compare_and_swap(family##_t *atomic, word expected, word value, \
						    int flags)                                     \
	{                                                                                          \
		gasneti_fence_before(flags);                                                       \
		int swapped =                                                                      \
			__atomic_compare_exchange_n(&atomic->gasneti_value, &expected, value, 0,   \
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED);           \
		gasneti_fence_after(flags);                                                        \
		return swapped;                                                                    \
	}                                                                                          \
	static inline word family##_subtract(family##_t *atomic, word operand, int flags)          \
	{                                                                                          \
		return family##_add(atomic, 0 - operand, flags);                                   \
	}                                                                                          \
	static inline void family##_increment(family##_t *atomic, int flags)                       \
	{                                                                                          \
		family##_add(atomic, 1, flags);                                                    \
	}                                                                                          \
	static inline void family##_decrement(family##_t *atomic, int flags)                       \
	{                                                                                          \
		family##_subtract(atomic, 1, flags);                                               \
	}                                                                                          \
	static inline int family##_decrement_and_test(family##_t *atomic, int flags)               \
	{                                                                                          \
		return family##_subtract(atomic, 1, flags) == 0;                                   \
	}

GASNETI_DEFINE_ATOMICS(gasnett_atomic, uint32_t, GASNETI_THREADED)
GASNETI_DEFINE_ATOMICS(gasnett_atomic32, uint32_t, GASNETI_THREADED)
GASNETI_DEFINE_ATOMICS(gasnett_atomic64, uint64_t, GASNETI_THREADED)
GASNETI_DEFINE_ATOMICS(gasnett_strongatomic, uint32_t, 1)
GASNETI_DEFINE_ATOMICS(gasnett_strongatomic32, uint32_t, 1)
GASNETI_DEFINE_ATOMICS(gasnett_strongatomic64, uint64_t, 1)

#endif
