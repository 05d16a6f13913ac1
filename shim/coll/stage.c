/* Finds and fills stages. */
#include "coll/stage.h"

#include "core/fill.h"

static size_t stages_offset;

void gexi_stages_init(size_t auxiliary_offset)
{
	stages_offset = auxiliary_offset;
}

char *gexi_stage_of(gex_Rank_t jobrank, uint32_t id)
{
	return id < GEXI_STAGES
		       ? gexi_auxiliary_pointer(jobrank) + stages_offset + id * GEXI_STAGE_SIZE
		       : NULL;
}

/* The first chunk is the sample, or its time would be that of changing over. */
void gexi_stage_write(char *to, const char *from, size_t size)
{
	gexi_fill(to, from, size, (to - gexi_stage_of(gasneti_mynode, 0)) % GEXI_STAGE_SIZE == 0);
}
