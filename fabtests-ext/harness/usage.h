/* What this process holds, as /proc tells it. */
#ifndef WEFT_TEST_USAGE_H
#define WEFT_TEST_USAGE_H

#include <stdbool.h>
#include <stddef.h>

/* A sanitizer's own memory swamps any figure, and its allocator cannot be replaced or limited. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#elif defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED false
#endif

/* The bytes that a line such as "VmRSS: 12 kB" gives. */
size_t usage_bytes(const char *path, const char *label);
size_t usage_resident(void);
size_t usage_mappings(void);
size_t usage_descriptors(void);
size_t folder_entries(const char *path);

#endif
