/* `pml weft`: Open MPI's point-to-point layer, on libfabric's tagged messages. */
#include "envelope.h"
#include "progress.h"
#include "receive.h"
#include "selection.h"
#include "send.h"

#include <ompi/mca/bml/base/base.h>
#include <opal/mca/btl/base/base.h>

/* Above ob1's and UCX's, for a list that names several. */
#define PRIORITY 100

/* Open MPI may pass requests of other kinds along with the pml's. */
static int start(size_t count, ompi_request_t **handles)
{
	int error = MPI_SUCCESS;

	for (size_t i = 0; i < count; i++) {
		if (!handles[i] || handles[i]->req_type != OMPI_REQUEST_PML)
			continue;
		if (weft_request_of(handles[i])->kind == WEFT_RECEIVE)
			weft_receive_begin(weft_request_of(handles[i]));
		else
			error = weft_send_begin(weft_request_of(handles[i])) ?: error;
	}
	return error;
}

static int enable(weft_unused bool is_enabled)
{
	return OMPI_SUCCESS;
}

static bool has_shared_memory_btl(void)
{
	mca_btl_base_selected_module_t *btl;

	OPAL_LIST_FOREACH(btl, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t)
	{
		if (!strcmp(btl->btl_component->btl_version.mca_component_name, "vader"))
			return true;
	}
	return false;
}

/*
 * Windows use Open MPI's own transports, and would connect to each process as they need it. But
 * the one for shared memory numbers a host's processes in the order in which it is told of them.
 */
static int add_processes(ompi_proc_t **processes, size_t count)
{
	int error = weft_endpoint_add_processes(processes, count);

	if (error || !has_shared_memory_btl())
		return error;
	for (size_t i = 0; i < count; i++)
		if (processes[i]->super.proc_name.jobid == OMPI_PROC_MY_NAME->jobid &&
		    OPAL_PROC_ON_LOCAL_NODE(processes[i]->super.proc_flags))
			mca_bml_base_get_endpoint(processes[i]);
	return OMPI_SUCCESS;
}

/* Open MPI does this only as it ends, and the addresses then go with the endpoint. */
static int remove_processes(ompi_proc_t **processes, size_t count)
{
	return mca_bml.bml_del_procs(count, processes);
}

static int dump(weft_unused ompi_communicator_t *communicator, weft_unused int verbosity)
{
	return OMPI_ERR_NOT_SUPPORTED;
}

static mca_pml_base_module_t module = {
	.pml_add_procs = add_processes,
	.pml_del_procs = remove_processes,
	.pml_enable = enable,
	.pml_progress = weft_progress,
	.pml_add_comm = weft_endpoint_add_communicator,
	.pml_del_comm = weft_endpoint_remove_communicator,
	.pml_irecv_init = weft_receive_persistent,
	.pml_irecv = weft_receive_start,
	.pml_recv = weft_receive,
	.pml_isend_init = weft_send_persistent,
	.pml_isend = weft_send_start,
	.pml_send = weft_send,
	.pml_iprobe = weft_probe_once,
	.pml_probe = weft_probe,
	.pml_start = start,
	.pml_improbe = weft_claim_once,
	.pml_mprobe = weft_claim,
	.pml_imrecv = weft_receive_claimed_start,
	.pml_mrecv = weft_receive_claimed,
	.pml_dump = dump,
	.pml_max_contextid = WEFT_MOST_COMMUNICATORS,
	.pml_max_tag = INT32_MAX,
};

static int check_release(void)
{
	return weft_is_own_release("pml") ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

static mca_pml_base_module_t *initialise(int *priority, weft_unused bool has_progress_threads,
					 weft_unused bool has_threads)
{
	if (!weft_is_asked_for("pml") || !weft_endpoint_open())
		return NULL;
	*priority = PRIORITY;
	return &module;
}

static int finalise(void)
{
	opal_progress_unregister(weft_progress);
	weft_endpoint_close();
	weft_request_free_spares();
	weft_staging_free_spares();
	return OMPI_SUCCESS;
}

__attribute__((visibility("default"))) mca_pml_base_component_t mca_pml_weft_component = {
	.pmlm_version = { MCA_PML_BASE_VERSION_2_0_0, WEFT_COMPONENT_NAME,
			  .mca_register_component_params = check_release },
	.pmlm_init = initialise,
	.pmlm_finalize = finalise,
};
