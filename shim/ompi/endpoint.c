/* Opens weft through libfabric, and exchanges addresses through Open MPI's runtime. */
#include "endpoint.h"

#include <ompi/mca/pml/base/base.h>
#include <opal/mca/pmix/pmix.h>
#include <rdma/fi_cm.h>
#include <stdlib.h>

#define ADDRESS_KEY "pml.weft.address"

struct weft_endpoint weft_endpoint;

static pthread_mutex_t insertion_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t name_size;

static int find_provider(struct fi_info **info)
{
	struct fi_info *hints = fi_allocinfo();
	int error;

	if (!hints)
		return -FI_ENOMEM;
	hints->caps = FI_TAGGED | FI_DIRECTED_RECV;
	hints->ep_attr->type = FI_EP_RDM;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	hints->domain_attr->threading = FI_THREAD_SAFE;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->av_type = FI_AV_TABLE;
	hints->domain_attr->cq_data_size = sizeof(uint64_t);
	hints->fabric_attr->prov_name = strdup("weft");
	error = hints->fabric_attr->prov_name
			? fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, info)
			: -FI_ENOMEM;
	fi_freeinfo(hints);
	return error;
}

static int open_objects(struct weft_endpoint *own, struct fi_info *info)
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_TAGGED };
	struct fi_av_attr table = { .type = FI_AV_TABLE };

	own->inject_size = info->tx_attr->inject_size;
	/* clang-format off */
	return fi_fabric(info->fabric_attr, &own->fabric, NULL) ?:
	       fi_domain(own->fabric, info, &own->domain, NULL) ?:
	       fi_av_open(own->domain, &table, &own->av, NULL) ?:
	       fi_cq_open(own->domain, &queue, &own->cq, NULL) ?:
	       fi_endpoint(own->domain, info, &own->ep, NULL) ?:
	       fi_ep_bind(own->ep, &own->av->fid, 0) ?:
	       fi_ep_bind(own->ep, &own->cq->fid, FI_TRANSMIT | FI_RECV) ?:
	       fi_enable(own->ep) ?:
	       fi_open_ops(&own->ep->fid, FI_WEFT_OPS_1, 0, (void **)&own->extension, NULL);
	/* clang-format on */
}

static int publish_address(void)
{
	char name[2 * FI_NAME_MAX];
	int error;

	name_size = sizeof(name);
	error = fi_getname(&weft_endpoint.ep->fid, name, &name_size);
	if (error)
		return error;
	OPAL_MODEX_SEND_STRING(error, OPAL_PMIX_GLOBAL, ADDRESS_KEY, name, name_size);
	return error ? -FI_EIO : 0;
}

bool weft_endpoint_open(void)
{
	struct fi_info *info = NULL;
	int error = find_provider(&info);

	if (error) {
		opal_output(0,
			    "pml weft: libfabric offers no weft provider: %s "
			    "(FI_PROVIDER=%s, FI_PROVIDER_PATH=%s)",
			    fi_strerror(-error), getenv("FI_PROVIDER") ?: "",
			    getenv("FI_PROVIDER_PATH") ?: "");
		return false;
	}
	error = open_objects(&weft_endpoint, info) ?: publish_address();
	fi_freeinfo(info);
	if (error) {
		opal_output(0, "pml weft: cannot open an endpoint: %s", fi_strerror(-error));
		weft_endpoint_close();
	}
	return !error;
}

void weft_endpoint_close(void)
{
	struct weft_endpoint *own = &weft_endpoint;
	void *objects[] = { own->ep, own->cq, own->av, own->domain, own->fabric };

	for (size_t i = 0; i < weft_array_size(objects); i++)
		if (objects[i])
			fi_close(objects[i]);
	*own = (struct weft_endpoint){ 0 };
}

/* Needs the lock. A process keeps its address plus one, as a communicator does. */
static void insert(ompi_proc_t *process, void **slot)
{
	void *name = NULL;
	fi_addr_t address;
	size_t size = 0;
	int error;

	OPAL_MODEX_RECV_STRING(error, ADDRESS_KEY, &process->super.proc_name, &name, &size);
	if (!error && size == name_size &&
	    fi_av_insert(weft_endpoint.av, name, 1, &address, 0, NULL) == 1)
		*slot = (void *)(uintptr_t)(address + 1); /* NOLINT(performance-no-int-to-ptr) */
	else
		opal_output(0, "pml weft: process %s has no address that weft can use",
			    OMPI_NAME_PRINT(&process->super.proc_name));
	free(name);
}

static fi_addr_t address_of_process(ompi_proc_t *process)
{
	void **slot = &process->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_PML];
	fi_addr_t address;

	pthread_mutex_lock(&insertion_lock);
	if (!*slot)
		insert(process, slot);
	address = (fi_addr_t)(uintptr_t)*slot - 1;
	pthread_mutex_unlock(&insertion_lock);
	return address;
}

fi_addr_t weft_endpoint_look_up(ompi_communicator_t *communicator, int rank)
{
	fi_addr_t address = address_of_process(ompi_comm_peer_lookup(communicator, rank));

	weft_store_release(&weft_addresses_of(communicator)[rank], address + 1);
	return address;
}

/* The runtime may forget another job's addresses while a communicator still has its processes. */
int weft_endpoint_add_processes(ompi_proc_t **processes, size_t count)
{
	int error = mca_pml_base_pml_check_selected("weft", processes, count);

	for (size_t i = 0; i < count && !error; i++)
		if (processes[i]->super.proc_name.jobid != OMPI_PROC_MY_NAME->jobid &&
		    address_of_process(processes[i]) == FI_ADDR_NOTAVAIL)
			error = OMPI_ERR_UNREACH;
	return error;
}

int weft_endpoint_add_communicator(ompi_communicator_t *communicator)
{
	void *table =
		calloc(weft_max(communicator->c_remote_group->grp_proc_count, 1), sizeof(uint32_t));

	communicator->c_pml_comm = table;
	return table ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
}

int weft_endpoint_remove_communicator(ompi_communicator_t *communicator)
{
	free(communicator->c_pml_comm);
	communicator->c_pml_comm = NULL;
	return OMPI_SUCCESS;
}

/* MPI's codes cannot name the cause. A dead peer fails many calls, so a repeat is not printed. */
int weft_endpoint_failure(ssize_t error, const char *cause)
{
	static _Atomic ssize_t last_error;

	if (atomic_exchange(&last_error, error) != error)
		opal_output(0, "pml weft: a transfer failed: %s",
			    cause ?: fi_strerror((int)-error));
	return error == -FI_ENOMEM || error == -FI_ENOBUFS ? MPI_ERR_NO_MEM : MPI_ERR_OTHER;
}
