/* Finds out where the ranks are: their hosts and addresses, and which map one another. */
#include "channel/channel.h"
#include "fabric/library.h"
#include "segment/segment.h"
#include "setup/setup.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* What every rank tells all the others first. */
struct introduction {
	char host[104]; /* the kernel's boot identifier, then the host's name */
	uint8_t processors[64];
	uint64_t process_namespace;
	struct gexi_share auxiliary;
	uint64_t most_neighbours;
};

/* Then how to reach it. The address is empty unless the job needs the provider. */
struct contact {
	char address[GEXI_NAME_LIMIT];
	struct gexi_segment_record auxiliary;
};

_Static_assert(MAX(sizeof(struct introduction), sizeof(struct contact)) <= GEXI_EXCHANGE_LIMIT,
	       "each must fit one exchange");

/* And each time that it has tried to map them. */
struct finding {
	uint64_t segment_limit;
	uint32_t first_neighbour;
	uint32_t neighbours;
};

bool gexi_all_are_connected;

static gasnet_nodeinfo_t *places;

void gexi_connect(char name[GEXI_NAME_LIMIT])
{
	static char own_name[GEXI_NAME_LIMIT];

	gexi_lock();
	if (!gexi_fabric.endpoint) {
		gexi_fabric_open(own_name, gexi_client.variant->maps_all);
		gexi_inbox_start_receiving();
	}
	memcpy(name, own_name, sizeof(own_name));
	gexi_unlock();
}

static void introduce(struct introduction *self)
{
	const size_t identifier_size = 36;
	int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	int64_t limit = gasnett_getenv_int_withdefault("GASNET_SUPERNODE_MAXSIZE", 0, 0);
	struct stat namespace;

	if (file < 0 || read(file, self->host, identifier_size) < 0)
		gexi_fatal("gex_Client_Init", "cannot read /proc/sys/kernel/random/boot_id: %m");
	close(file);
	gethostname(self->host + identifier_size, sizeof(self->host) - identifier_size);
	if (sched_getaffinity(0, sizeof(self->processors), (cpu_set_t *)self->processors))
		memset(self->processors, 0xff, sizeof(self->processors));
	self->most_neighbours = limit <= 0 || gexi_client.variant->maps_all
					? GEXI_MOST_NEIGHBOURS
					: MIN(limit, GEXI_MOST_NEIGHBOURS);
	if (!stat("/proc/self/ns/pid", &namespace))
		self->process_namespace = namespace.st_ino;
	self->auxiliary = gexi_endpoints[GEXI_AUXILIARY_INDEX]->segment->share;
}

static void add_member(struct gexi_group *group, gex_Rank_t rank)
{
	if (!group->members)
		group->members = gexi_allocate(gasneti_nodes, sizeof(*group->members));
	if (rank == gasneti_mynode)
		group->index = group->size;
	group->members[group->size++].gex_jobrank = rank;
}

static void find_hosts(const struct introduction *ranks)
{
	gex_Rank_t *first_ranks = gexi_allocate(gasneti_nodes, sizeof(*first_ranks));
	uint8_t processors[sizeof(ranks->processors)] = { 0 };

	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		gex_Rank_t found = 0;

		while (found < gexi_host.count &&
		       memcmp(ranks[rank].host, ranks[first_ranks[found]].host,
			      sizeof(ranks->host)) != 0)
			found++;
		if (found == gexi_host.count)
			first_ranks[gexi_host.count++] = rank;
		places[rank].host = found;
	}
	free(first_ranks);
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		if (places[rank].host != places[gasneti_mynode].host)
			continue;
		add_member(&gexi_host, rank);
		if (ranks[rank].process_namespace &&
		    ranks[rank].process_namespace == ranks[gasneti_mynode].process_namespace)
			gexi_processes[rank] = ranks[rank].auxiliary.process;
		for (size_t i = 0; i < sizeof(processors); i++)
			processors[i] |= ranks[rank].processors[i];
	}
	gexi_job.crowded =
		(int)gexi_host.size > CPU_COUNT_S(sizeof(processors), (cpu_set_t *)processors);
}

/* The ranks of this host that the limit on neighbours leaves with this one. */
static struct gexi_group find_candidates(uint64_t most_neighbours)
{
	gex_Rank_t index = gexi_host.index % most_neighbours, first = gexi_host.index - index;

	return (struct gexi_group){ .members = gexi_host.members + first,
				    .size = MIN(most_neighbours, gexi_host.size - first),
				    .index = index };
}

static void merge_auxiliary(const struct introduction *ranks, struct gexi_group candidates)
{
	gex_Segment_t auxiliary = gexi_endpoints[GEXI_AUXILIARY_INDEX]->segment;
	struct gexi_share *shares = gexi_allocate(candidates.size, sizeof(*shares));

	for (gex_Rank_t i = 0; i < candidates.size; i++)
		shares[i] = ranks[candidates.members[i].gex_jobrank].auxiliary;
	if (candidates.size > GEXI_SHARED_FILES)
		auxiliary->address = gexi_share_merge(&auxiliary->share, auxiliary->address, shares,
						      candidates.size, candidates.index);
	free(shares);
}

static void make_contact(struct gexi_group candidates)
{
	struct contact self = { 0 }, *ranks = gexi_allocate(gasneti_nodes, sizeof(self));

	if (gexi_all_are_connected)
		gexi_connect(self.address);
	self.auxiliary = gexi_segment_describe(gexi_endpoints[GEXI_AUXILIARY_INDEX]->segment);
	gexi_client.launcher->allgather(&self, ranks, sizeof(self));
	for (gex_Rank_t rank = 0; gexi_all_are_connected && rank < gasneti_nodes; rank++)
		gexi_fabric_add_peer(rank, ranks[rank].address);
	for (gex_Rank_t rank = 0, i = 0; rank < gasneti_nodes; rank++) {
		bool is_candidate =
			i < candidates.size && candidates.members[i].gex_jobrank == rank;

		gexi_segment_learn(gexi_bound_segments(GEXI_AUXILIARY_INDEX), rank,
				   &ranks[rank].auxiliary, is_candidate);
		i += is_candidate;
	}
	free(ranks);
}

static bool is_mapped(gex_Rank_t rank)
{
	return gexi_job.auxiliary->segments[rank].local;
}

/* Returns whether every rank maps every other. */
static bool compare_findings(struct finding *ranks)
{
	struct finding self = { .segment_limit = gexi_view.local_limit,
				.first_neighbour = gasneti_mynode };
	bool all_mapped = true;

	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		if (is_mapped(rank) && !self.neighbours++)
			self.first_neighbour = rank;
	gexi_client.launcher->allgather(&self, ranks, sizeof(self));
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		all_mapped &= ranks[rank].neighbours == gasneti_nodes;
	return all_mapped;
}

/* A wrong name should show on one host too, before the program is run on many. */
static void check_named_provider(void)
{
	const char *named = getenv("FI_PROVIDER");

	if (!named || !*named || gasneti_mynode || gexi_client.variant->maps_all)
		return;

	struct fi_info *info = gexi_choose_provider(false);

	gexi_libfabric.freeinfo(info);
}

static void find_neighbourhoods(const struct finding *ranks)
{
	gex_Rank_t *indices = gexi_allocate(gasneti_nodes, sizeof(*indices));

	gexi_job.indices = indices;
	gexi_view.global_limit = gexi_view.local_limit;
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		gex_Rank_t first = ranks[rank].first_neighbour;
		bool neighbour = first == ranks[gasneti_mynode].first_neighbour;

		places[rank].supernode =
			first == rank ? gexi_neighbourhood.count++ : places[first].supernode;
		gexi_view.global_limit = MIN(gexi_view.global_limit, ranks[rank].segment_limit);
		if (neighbour != is_mapped(rank))
			gexi_fatal("gex_Client_Init",
				   "this rank and rank %u do not agree on which ranks share memory",
				   rank);
		indices[rank] = gexi_neighbourhood.size;
		if (neighbour)
			add_member(&gexi_neighbourhood, rank);
	}
	gexi_job.all_mapped = gexi_neighbourhood.count == 1;
	if (gexi_client.variant->maps_all && !gexi_job.all_mapped)
		gexi_fatal("gex_Client_Init",
			   "the smp conduit needs all ranks to share memory, but they are on %u "
			   "hosts in %u neighbourhoods; build with the ofi conduit",
			   gexi_host.count, gexi_neighbourhood.count);
}

/* Clients take neighbours to map one another's segments, and nobody maps a whole address space. */
static void hide_neighbours(void)
{
	static struct gexi_rank_info self;
	gasnet_nodeinfo_t *apart = gexi_allocate(gasneti_nodes, sizeof(*apart));

	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		apart[rank] = (gasnet_nodeinfo_t){ places[rank].host, rank, 0 };
	self.gex_jobrank = gasneti_mynode;
	gexi_view = (struct gexi_view){
		{ &self, 1, 0, gasneti_nodes }, apart, UINTPTR_MAX, UINTPTR_MAX
	};
}

void gexi_meet_ranks(void)
{
	struct introduction self = { 0 },
			    *introductions = gexi_allocate(gasneti_nodes, sizeof(self));
	struct finding *findings = gexi_allocate(gasneti_nodes, sizeof(*findings));
	struct gexi_group candidates;

	gexi_job.places = gexi_view.places = places = gexi_allocate(gasneti_nodes, sizeof(*places));
	gexi_processes = gexi_allocate(gasneti_nodes, sizeof(*gexi_processes));
	introduce(&self);
	gexi_client.launcher->allgather(&self, introductions, sizeof(self));
	find_hosts(introductions);
	gexi_view.local_limit = gexi_segment_limit(gexi_host.size);
	candidates = find_candidates(introductions->most_neighbours);
	merge_auxiliary(introductions, candidates);
	gexi_all_are_connected =
		candidates.size < gasneti_nodes || gexi_client.variant->binds_everything;
	make_contact(candidates);
	/* Ranks in different containers cannot open one another's files, but weft can pass them. */
	if (!compare_findings(findings) && !gexi_all_are_connected) {
		gexi_all_are_connected = true;
		make_contact(candidates);
		compare_findings(findings);
	}
	if (!gexi_all_are_connected)
		check_named_provider();
	find_neighbourhoods(findings);
	gexi_view.neighbourhood = gexi_neighbourhood;
	if (gexi_client.variant->binds_everything)
		hide_neighbours();
	free(introductions);
	free(findings);
}
