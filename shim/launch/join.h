/* Joins the job that the environment describes, or starts one. */
#ifndef SHIM_JOIN_H
#define SHIM_JOIN_H

#include "launch/launcher.h"

const struct gexi_launcher *gexi_join_job(bool is_smp);

#endif
