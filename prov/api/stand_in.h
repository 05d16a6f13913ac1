/* Lets weft take the name `tcp`, for programs that accept only the providers that they know. */
#ifndef WEFT_API_STAND_IN_H
#define WEFT_API_STAND_IN_H

#include "weft/compiler.h"

#include <rdma/fabric.h>

/* Follows FI_WEFT_PROVIDER_NAME. Returns false, having logged why, if that is wrong. */
bool weft_stand_in_if_asked(void);
bool weft_stands_in(void);
/*
 * Replaces an answer by a list as libfabric's tcp would give it: one for each interface that fits
 * its source and `domain_name`, which may be NULL. The caller frees the list even after an error.
 */
int weft_stand_in_answer(struct fi_info **info, const char *domain_name);

#endif
