/* The GASNet tools (specification 1.20): portable helpers that need no communication. */
#ifndef GASNET_TOOLS_H
#define GASNET_TOOLS_H

#include <gasnet_config.h>
#include <gasnet_portable_platform.h>

/* Clients count on getting these with GASNet's headers. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#ifndef HAVE_PTHREAD_H
#define HAVE_PTHREAD_H 1
#endif
#ifndef HAVE_MMAP
#define HAVE_MMAP 1
#endif
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#ifndef _STRINGIFY
#define _STRINGIFY(macro) PLATFORM_STRINGIFY(macro)
#endif
#ifndef _CONCAT
#define GASNETI_CONCAT_TOKENS(a, b) a##b
#define _CONCAT(a, b) GASNETI_CONCAT_TOKENS(a, b)
#endif

#define GASNETT_SPEC_VERSION_MAJOR 1
#define GASNETT_SPEC_VERSION_MINOR 20
#define GASNETT_RELEASE_VERSION_MAJOR GASNET_RELEASE_VERSION_MAJOR
#define GASNETT_RELEASE_VERSION_MINOR GASNET_RELEASE_VERSION_MINOR
#define GASNETT_RELEASE_VERSION_PATCH GASNET_RELEASE_VERSION_PATCH

#if !defined(GASNETT_THREAD_SAFE) && !defined(GASNETT_THREAD_SINGLE) &&                            \
	(defined(GASNET_PAR) || defined(GASNET_PARSYNC) ||                                         \
	 (defined(_REENTRANT) && !defined(GASNET_SEQ)))
#define GASNETT_THREAD_SAFE 1
#endif
#ifdef GASNETT_THREAD_SAFE
#undef GASNETT_THREAD_SAFE
#define GASNETT_THREAD_SAFE 1
#define GASNETI_THREADED 1
#define GASNETT_THREAD_MODEL PAR
#else
#define GASNETI_THREADED 0
#define GASNETT_THREAD_MODEL SEQ
#endif

/* Only a figure for clients that size tables by it: the library has no limit of its own. */
#define GASNETT_MAX_THREADS 1024
#define GASNETI_MAX_THREADS GASNETT_MAX_THREADS

#define GASNETT_SYSTEM_TUPLE _STRINGIFY(PLATFORM_ARCH_FAMILYNAME) "-linux"
#define GASNETT_CONFIG_STRING "TOOLS=weft,THREADMODEL=" _STRINGIFY(GASNETT_THREAD_MODEL)

/* Where the kernel chooses the page size, this is the largest that it can choose. */
#if PLATFORM_ARCH_AARCH64 || PLATFORM_ARCH_POWERPC
#define GASNETT_PAGESHIFT 16
#define GASNETT_PAGESIZE 65536
#define GASNETT_CACHE_LINE_BYTES 128
#else
#define GASNETT_PAGESHIFT 12
#define GASNETT_PAGESIZE 4096
#define GASNETT_CACHE_LINE_BYTES 64
#endif

/* Annotations. UPC++ pastes their expansions into its own header, so they name only built-ins. */

#ifdef __cplusplus
#define GASNETT_EXTERNC extern "C"
#define GASNETT_BEGIN_EXTERNC extern "C" {
#define GASNETT_END_EXTERNC }
#else
#define GASNETT_EXTERNC
#define GASNETT_BEGIN_EXTERNC
#define GASNETT_END_EXTERNC
#endif

#define GASNETT_INLINE(name) __attribute__((__always_inline__)) static __inline__
#define GASNETT_NEVER_INLINE(name, declarator) __attribute__((__noinline__)) declarator
#define GASNETT_FORMAT_PRINTF(name, format, first, declarator)                                     \
	__attribute__((__format__(__printf__, format, first))) declarator
#define GASNETT_FORMAT_PRINTF_FUNCPTR GASNETT_FORMAT_PRINTF
#define GASNETT_RESTRICT __restrict__
#define GASNETT_NORETURN __attribute__((__noreturn__))
#define GASNETT_MALLOC __attribute__((__malloc__))
#define GASNETT_PURE __attribute__((__pure__))
#define GASNETT_CONST __attribute__((__const__))
#define GASNETT_HOT __attribute__((__hot__))
#define GASNETT_COLD __attribute__((__cold__))
#define GASNETT_DEPRECATED __attribute__((__deprecated__))
#define GASNETT_WARN_UNUSED_RESULT __attribute__((__warn_unused_result__))
#define GASNETT_USED __attribute__((__used__))
#define GASNETT_FALLTHROUGH __attribute__((__fallthrough__));
#define GASNETT_NORETURNP(name)
#define GASNETT_MALLOCP(name)
#define GASNETT_PUREP(name)
#define GASNETT_CONSTP(name)
#ifndef GASNETT_USE_PRAGMA_GCC_DIAGNOSTIC
#define GASNETT_USE_PRAGMA_GCC_DIAGNOSTIC 1
#endif

#define GASNETT_PREDICT_TRUE(condition) (__builtin_expect(!!(condition), 1))
#define GASNETT_PREDICT_FALSE(condition) (__builtin_expect(!!(condition), 0))
#ifndef if_pt
#define if_pt(condition) if (GASNETT_PREDICT_TRUE(condition))
#define if_pf(condition) if (GASNETT_PREDICT_FALSE(condition))
#endif
#define gasnett_constant_p(expression) __builtin_constant_p(expression)
#define gasnett_unreachable() __builtin_unreachable()
#define gasneti_builtin_unreachable() __builtin_unreachable()
#define gasnett_assume(condition) ((condition) ? (void)0 : __builtin_unreachable())

#if PLATFORM_ARCH_X86_64 || PLATFORM_ARCH_X86
#define gasnett_spinloop_hint() __asm__ __volatile__("pause" : : : "memory")
#elif PLATFORM_ARCH_AARCH64
#define gasnett_spinloop_hint() __asm__ __volatile__("yield" : : : "memory")
#else
#define gasnett_spinloop_hint() __asm__ __volatile__("" : : : "memory")
#endif

#define GASNETT_UNUSED_ARGS1(a) ((void)(a))
#define GASNETT_UNUSED_ARGS2(a, ...) ((void)(a), GASNETT_UNUSED_ARGS1(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS3(a, ...) ((void)(a), GASNETT_UNUSED_ARGS2(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS4(a, ...) ((void)(a), GASNETT_UNUSED_ARGS3(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS5(a, ...) ((void)(a), GASNETT_UNUSED_ARGS4(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS6(a, ...) ((void)(a), GASNETT_UNUSED_ARGS5(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS7(a, ...) ((void)(a), GASNETT_UNUSED_ARGS6(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS8(a, ...) ((void)(a), GASNETT_UNUSED_ARGS7(__VA_ARGS__))

#define GASNETT_IDENT(name, text)                                                                  \
	GASNETT_BEGIN_EXTERNC                                                                      \
	extern volatile char name[];                                                               \
	GASNETT_END_EXTERNC                                                                        \
	GASNETT_USED volatile char name[] = text

#include <gasnet_tools_atomic.h>

GASNETT_BEGIN_EXTERNC

/* Time. A tick is a nanosecond of the monotonic clock. */

typedef uint64_t gasnett_tick_t;
#define GASNETT_TICK_MIN ((gasnett_tick_t)0)
#define GASNETT_TICK_MAX ((gasnett_tick_t)UINT64_MAX)
#define gasnett_ticks_to_ns(ticks) ((uint64_t)(ticks))
#define gasnett_ticks_to_us(ticks) ((uint64_t)(ticks) / 1000)

gasnett_tick_t gasnett_ticks_now(void);
uint64_t gasnett_gettimeofday_us(void);
double gasnett_tick_granularityus(void);
double gasnett_tick_overheadus(void);
int gasnett_nsleep(uint64_t nanoseconds);

/* Errors and backtraces. */

typedef struct {
	const char *name;
	int (*fnp)(int fd);
	int threadsupport;
} gasnett_backtrace_type_t;

extern gasnett_backtrace_type_t gasnett_backtrace_user; /* the client may define it */
extern int (*gasnett_print_backtrace_ifenabled)(int fd);
void gasnett_backtrace_init(const char *executable);
int gasnett_print_backtrace(int fd);
void gasnett_freezeForDebuggerNow(volatile int *flag, const char *flag_name);
void gasnett_freezeForDebuggerErr(void);

char *gasneti_format_location(const char *function, const char *file, int line);
GASNETT_NORETURN GASNETT_FORMAT_PRINTF(gasneti_fatalerror_at, 2, 3,
				       void gasneti_fatalerror_at(const char *location,
								  const char *format, ...));

#define GASNETT_CURRENT_FUNCTION __func__
#define gasnett_current_loc gasneti_format_location(__func__, __FILE__, __LINE__)
#define gasnett_fatalerror(...) gasneti_fatalerror_at(gasnett_current_loc, __VA_ARGS__)
#define gasnett_fatalerror_nopos(...) gasneti_fatalerror_at(NULL, __VA_ARGS__)

/* Locks, which cost nothing in a program without threads. */

typedef pthread_mutex_t gasnett_mutex_t;
typedef pthread_cond_t gasnett_cond_t;
#define GASNETT_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define GASNETT_COND_INITIALIZER PTHREAD_COND_INITIALIZER

/* Room for a pthread_rwlock_t, which <pthread.h> hides from strict ISO C. */
typedef struct {
	uint64_t words[8];
} gasnett_rwlock_t;
#define GASNETT_RWLOCK_INITIALIZER                                                                 \
	{                                                                                          \
		{                                                                                  \
			0                                                                          \
		}                                                                                  \
	}

int gasneti_rwlock_destroy(gasnett_rwlock_t *lock);
int gasneti_rwlock_rdlock(gasnett_rwlock_t *lock);
int gasneti_rwlock_wrlock(gasnett_rwlock_t *lock);
int gasneti_rwlock_tryrdlock(gasnett_rwlock_t *lock);
int gasneti_rwlock_trywrlock(gasnett_rwlock_t *lock);
int gasneti_rwlock_unlock(gasnett_rwlock_t *lock);

#if GASNETI_THREADED || GASNETT_USE_TRUE_MUTEXES
#define GASNETI_TRY(call) (call)
#else
#define GASNETI_TRY(call) (0 ? (call) : 0)
#endif
#define GASNETI_DO(call) ((void)GASNETI_TRY(call))

#define gasnett_mutex_init(mutex) GASNETI_DO(pthread_mutex_init(mutex, NULL))
#define gasnett_mutex_destroy(mutex) GASNETI_DO(pthread_mutex_destroy(mutex))
#define gasnett_mutex_destroy_ignoreerr(mutex) GASNETI_TRY(pthread_mutex_destroy(mutex))
#define gasnett_mutex_lock(mutex) GASNETI_DO(pthread_mutex_lock(mutex))
#define gasnett_mutex_trylock(mutex) GASNETI_TRY(pthread_mutex_trylock(mutex))
#define gasnett_mutex_unlock(mutex) GASNETI_DO(pthread_mutex_unlock(mutex))
#define gasnett_cond_init(condition) GASNETI_DO(pthread_cond_init(condition, NULL))
#define gasnett_cond_destroy(condition) GASNETI_DO(pthread_cond_destroy(condition))
#define gasnett_cond_signal(condition) GASNETI_DO(pthread_cond_signal(condition))
#define gasnett_cond_broadcast(condition) GASNETI_DO(pthread_cond_broadcast(condition))
#define gasnett_cond_wait(condition, mutex) GASNETI_DO(pthread_cond_wait(condition, mutex))
#define gasnett_rwlock_init(lock) ((void)memset(lock, 0, sizeof(gasnett_rwlock_t)))
#define gasnett_rwlock_destroy(lock) GASNETI_DO(gasneti_rwlock_destroy(lock))
#define gasnett_rwlock_rdlock(lock) GASNETI_DO(gasneti_rwlock_rdlock(lock))
#define gasnett_rwlock_wrlock(lock) GASNETI_DO(gasneti_rwlock_wrlock(lock))
#define gasnett_rwlock_tryrdlock(lock) GASNETI_TRY(gasneti_rwlock_tryrdlock(lock))
#define gasnett_rwlock_trywrlock(lock) GASNETI_TRY(gasneti_rwlock_trywrlock(lock))
#define gasnett_rwlock_unlock(lock) GASNETI_DO(gasneti_rwlock_unlock(lock))

/* The specification gives these an effect in debug builds only. */
#define gasnett_mutex_assertlocked(mutex) ((void)(mutex))
#define gasnett_mutex_assertunlocked(mutex) ((void)(mutex))
#define gasnett_rwlock_assertlocked(lock) ((void)(lock))
#define gasnett_rwlock_assertrdlocked(lock) ((void)(lock))
#define gasnett_rwlock_assertwrlocked(lock) ((void)(lock))
#define gasnett_rwlock_assertunlocked(lock) ((void)(lock))

#define GASNETT_THREADKEY_DECLARE(key) extern __thread void *gasneti_threadkey_##key
#define GASNETT_THREADKEY_DEFINE(key) __thread void *gasneti_threadkey_##key
#define gasnett_threadkey_init(key) ((void)gasneti_threadkey_##key)
#define gasnett_threadkey_get(key) (gasneti_threadkey_##key)
#define gasnett_threadkey_set(key, value) ((void)(gasneti_threadkey_##key = (value)))
#define gasnett_threadkey_get_noinit gasnett_threadkey_get
#define gasnett_threadkey_set_noinit gasnett_threadkey_set

/* The environment. A `unit` of 0 asks for a bare number; any other is a size's default unit. */

char *gasnett_format_number(int64_t value, char *buffer, size_t size, int is_memory_size);
int64_t gasnett_parse_int(const char *text, uint64_t unit);
void gasnett_setenv(const char *key, const char *value);
void gasnett_unsetenv(const char *key);
char *gasnett_getenv(const char *key);
char *gasnett_getenv_withdefault(const char *key, const char *fallback);
int gasnett_getenv_yesno_withdefault(const char *key, int fallback);
int64_t gasnett_getenv_int_withdefault(const char *key, int64_t fallback, uint64_t unit);
double gasnett_getenv_dbl_withdefault(const char *key, double fallback);
int gasnett_verboseenv(void);
void gasnett_envint_display(const char *key, int64_t value, int is_default, int is_memory_size);
void gasnett_envstr_display(const char *key, const char *value, int is_default);
void gasnett_envdbl_display(const char *key, double value, int is_default);

/* Set in every rank but the first, so that a job reports each setting once. */
extern int gasneti_quiet_environment;

/* The system. */

#define GASNETT_SET_AFFINITY_SUPPORT 1
#define gasnett_isLittleEndian() (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

typedef void (*gasnett_sighandlerfn_t)(int);

const char *gasnett_gethostname(void);
const char *gasnett_exe_name(void);
int gasnett_cpu_count(void);
uint64_t gasnett_getPhysMemSz(int failure_is_fatal);
const char *gasnett_performance_warning_str(void);
const char *gasnett_release_version_str(void);
uint64_t gasnett_release_version(void);
int gasnett_set_affinity(int rank);
void gasnett_sched_yield(void);
void gasnett_flush_streams(void);
void gasnett_close_streams(void);
GASNETT_NORETURN void gasnett_killmyprocess(int status);
gasnett_sighandlerfn_t gasnett_reghandler(int number, gasnett_sighandlerfn_t handler);
int gasnett_maximize_rlimit(int resource, const char *name);
int gasnett_maximize_rlimits(void);
void *gasnett_mmap(uintptr_t size);

/* Bytes. */

uint64_t gasnett_checksum(const void *bytes, int length);
size_t gasnett_count0s(const void *bytes, size_t length);
size_t gasnett_count0s_copy(void *GASNETT_RESTRICT destination, const void *GASNETT_RESTRICT source,
			    size_t length);
int gasnett_count0s_uint64_t(uint64_t word);
#define gasnett_count0s_uint32_t(word) (gasnett_count0s_uint64_t((uint32_t)(word)) - 4)
#define gasnett_count0s_uintptr_t(word)                                                            \
	(gasnett_count0s_uint64_t((uintptr_t)(word)) - (int)(8 - sizeof(uintptr_t)))

GASNETT_END_EXTERNC

/* Realm takes the addresses of these, and never calls them. */
static __inline__ void _gasneti_threadkey_init(void)
{
}
#define _gasnett_trace_printf_noop _gasneti_threadkey_init

/* Tracing and statistics, as in a GASNet that was configured without them. */

#define GASNETT_TRACE_ENABLED 0
#define GASNETT_TRACE_PRINTF(...) ((void)0)
#define GASNETT_TRACE_PRINTF_FORCE(...) ((void)0)
#define GASNETT_TRACE_GETMASK() ""
#define GASNETT_TRACE_SETMASK(mask) ((void)(mask))
#define GASNETT_TRACE_GET_TRACELOCAL() 0
#define GASNETT_TRACE_SET_TRACELOCAL(value) ((void)(value))
#define GASNETT_TRACE_GETSOURCELINE(file, line) ((void)0)
#define GASNETT_TRACE_SETSOURCELINE(file, line) ((void)0)
#define GASNETT_TRACE_FREEZESOURCELINE() ((void)0)
#define GASNETT_TRACE_UNFREEZESOURCELINE() ((void)0)
#define GASNETT_STATS_PRINTF(...) ((void)0)
#define GASNETT_STATS_PRINTF_FORCE(...) ((void)0)
#define GASNETT_STATS_GETMASK() ""
#define GASNETT_STATS_SETMASK(mask) ((void)(mask))
#define GASNETT_STATS_INIT(callback) ((void)0)
#define GASNETT_STATS_DUMP(reset) ((void)(reset))

#endif
