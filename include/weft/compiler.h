/* Compiler and processor hints that the provider and the shim share. */
#ifndef WEFT_COMPILER_H
#define WEFT_COMPILER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WEFT_LINE 64

#define weft_likely(condition) __builtin_expect(!!(condition), 1)
#define weft_unlikely(condition) __builtin_expect(!!(condition), 0)
/* Without optimisation, gcc would warn of the branches that inlining leaves dead. */
#ifdef __OPTIMIZE__
#define weft_inline static inline __attribute__((always_inline))
#else
#define weft_inline static inline
#endif
#define weft_noinline __attribute__((noinline))
#define weft_unused __attribute__((unused))

#define weft_container_of(pointer, type, member)                                                   \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define weft_array_size(array) (sizeof(array) / sizeof((array)[0]))

#define weft_load_relaxed(word) atomic_load_explicit(word, memory_order_relaxed)
#define weft_load_acquire(word) atomic_load_explicit(word, memory_order_acquire)
#define weft_store_relaxed(word, value) atomic_store_explicit(word, value, memory_order_relaxed)
#define weft_store_release(word, value) atomic_store_explicit(word, value, memory_order_release)

weft_inline size_t weft_min(size_t a, size_t b)
{
	return a < b ? a : b;
}

weft_inline size_t weft_max(size_t a, size_t b)
{
	return a > b ? a : b;
}

/* `alignment` is a power of two. */
weft_inline size_t weft_align_up(size_t value, size_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

/* Whether [offset, offset + length) lies within [0, size), without overflow. */
weft_inline bool weft_range_fits(uint64_t offset, uint64_t length, uint64_t size)
{
	uint64_t end;

	return !__builtin_add_overflow(offset, length, &end) && end <= size;
}

/* memcpy without the call for a cache line or less, by moves that may overlap each other. */
weft_inline void weft_copy_bytes(void *destination, const void *source, size_t length)
{
	char *to = destination;
	const char *from = source;

	if (weft_likely(length == 8)) {
		memcpy(to, from, 8);
	} else if (length - 8 <= 8) {
		memcpy(to, from, 8);
		memcpy(to + length - 8, from + length - 8, 8);
	} else if (length > 64) {
		memcpy(to, from, length);
	} else if (length > 32) {
		memcpy(to, from, 32);
		memcpy(to + length - 32, from + length - 32, 32);
	} else if (length > 16) {
		memcpy(to, from, 16);
		memcpy(to + length - 16, from + length - 16, 16);
	} else if (length >= 4) {
		memcpy(to, from, 4);
		memcpy(to + length - 4, from + length - 4, 4);
	} else if (length) {
		to[0] = from[0];
		to[length / 2] = from[length / 2];
		to[length - 1] = from[length - 1];
	}
}

/* Starts to fetch a line for writing. Never faults. */
weft_inline void weft_prefetch_to_write(const void *address)
{
#if defined(__x86_64__)
	/* Compilers emit this only when told the processor, but every x86-64 one accepts it. */
	__asm__("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}

weft_inline void weft_cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

#endif
