/* The built-in operators of reductions. */
#ifndef SHIM_OPERATORS_H
#define SHIM_OPERATORS_H

#include <gasnetex.h>

/* NULL if reductions have no such operator for the type. */
gex_Coll_ReduceFn_t gexi_builtin_operator(gex_DT_t type, gex_OP_t op);

/* 0 unless `type` is one built-in type. */
size_t gexi_builtin_size(gex_DT_t type);

#endif
