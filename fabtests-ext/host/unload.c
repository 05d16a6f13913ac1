/* Loads libfabric, uses weft and unloads both, several times. It is not linked with libfabric. */
#include <dirent.h>
#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, #condition)
#define SYMBOL(library, name) ((__typeof__(&(name)))dlsym(library, #name))

static void require(int holds, const char *condition)
{
	if (holds)
		return;
	printf("unload: false: %s\n", condition);
	exit(1);
}

static int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = 0;

	REQUIRE(folder != NULL);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void send_to_self(struct fid_domain *domain, struct fi_info *info)
{
	char address[256], byte = 0;
	size_t length = sizeof(address);
	struct fi_cq_tagged_entry entry;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	fi_addr_t self;

	REQUIRE(!fi_av_open(domain, &(struct fi_av_attr){ 0 }, &av, NULL));
	REQUIRE(!fi_cq_open(domain, &(struct fi_cq_attr){ .wait_obj = FI_WAIT_UNSPEC }, &cq, NULL));
	REQUIRE(!fi_endpoint(domain, info, &ep, NULL) && !fi_ep_bind(ep, &av->fid, 0));
	REQUIRE(!fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV) && !fi_enable(ep));
	REQUIRE(!fi_getname(&ep->fid, address, &length));
	REQUIRE(fi_av_insert(av, address, 1, &self, 0, NULL) == 1);
	REQUIRE(!fi_recv(ep, &byte, 1, NULL, FI_ADDR_UNSPEC, NULL));
	while (fi_inject(ep, "x", 1, self) == -FI_EAGAIN)
		sched_yield();
	REQUIRE(fi_cq_sread(cq, &entry, 1, NULL, -1) == 1 && byte == 'x');
	REQUIRE(!fi_close(&ep->fid) && !fi_close(&cq->fid) && !fi_close(&av->fid));
}

static void load_use_and_unload(void)
{
	void *library = dlopen("libfabric.so.1", RTLD_NOW);
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fi_info *info;

	REQUIRE(library != NULL);
	REQUIRE(!SYMBOL(library, fi_getinfo)(FI_VERSION(1, 17), NULL, NULL, 0, NULL, &info));
	REQUIRE(!SYMBOL(library, fi_fabric)(info->fabric_attr, &fabric, NULL));
	REQUIRE(!fi_domain(fabric, info, &domain, NULL));
	send_to_self(domain, info);
	REQUIRE(!fi_close(&domain->fid) && !fi_close(&fabric->fid));
	SYMBOL(library, fi_freeinfo)(info);
	REQUIRE(!dlclose(library));
}

int main(void)
{
	int descriptors = 0, threads = 0, status;

	for (int round = 0; round < 3; round++) {
		load_use_and_unload();
		/* A fork handler left behind would crash here. */
		if (!fork())
			_exit(0);
		REQUIRE(wait(&status) > 0 && status == 0);
		if (round == 0) {
			descriptors = count_entries("/proc/self/fd");
			threads = count_entries("/proc/self/task");
		}
	}
	REQUIRE(count_entries("/proc/self/fd") <= descriptors);
	REQUIRE(count_entries("/proc/self/task") <= threads);
	return 0;
}
