/* The algorithms of the collectives in which each member has a piece of its own. */
#ifndef SHIM_PIECES_H
#define SHIM_PIECES_H

#include "coll/builder.h"

void gexi_plan_scatter(struct builder *builder);
void gexi_plan_gather(struct builder *builder);
void gexi_plan_exchange(struct builder *builder);

/* Gathers at rank 0, through the targets of the members on the way. */
void gexi_plan_gather_by_tree(struct builder *builder);

#endif
