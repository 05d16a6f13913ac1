/* Memory regions. */
#ifndef WEFT_API_MR_H
#define WEFT_API_MR_H

#include <rdma/fi_domain.h>

extern struct fi_ops_mr weft_mr_ops;

/* A domain's fi_control: turns raw keys back into keys. */
int weft_mr_map_control(int command, void *argument);

#endif
