/* Network namespaces, which keep a test's connections from every socket that it did not open. */
#ifndef WEFT_TEST_NETWORK_H
#define WEFT_TEST_NETWORK_H

#include <stdbool.h>

/*
 * Moves this process to a network of its own, with only loopback. Anyone but root gets a user
 * namespace too, and is root in that. Returns false, with errno set, if the system refuses.
 */
bool network_isolate(void);
/* For a process that has just made a user namespace. It keeps its ids there, or becomes root. */
bool network_map_user(unsigned user, unsigned group, bool to_root);
/* `format` takes up to two numbers. */
bool write_kernel_file(const char *path, const char *format, unsigned first, unsigned second);

#endif
