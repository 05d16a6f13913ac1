/* Where the ranks are: their addresses, their hosts, and which of them map one another. */
#include "core/places.h"

#include "core/connect.h"
#include "core/internal.h"
#include "core/lane.h"
#include "core/loan.h"
#include "fabric/library.h"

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

/* The ranks that share something with this one, and how many such groups the job has. */
static struct group {
	struct gexi_rank_info *members;
	gex_Rank_t size, index, count;
} host, neighbourhood;

static gasnet_nodeinfo_t *places;
static pid_t *processes;
static bool all_are_connected;
static uintptr_t local_limit, global_limit;

static void introduce(struct introduction *self, size_t reserved)
{
	const size_t identifier_size = 36;
	int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	int64_t limit = gasnett_getenv_int_withdefault("GASNET_SUPERNODE_MAXSIZE", 0, 0);
	gex_Segment_t auxiliary;
	struct stat namespace;

	if (file < 0 || read(file, self->host, identifier_size) < 0)
		gexi_fatal("gex_Client_Init", "cannot read /proc/sys/kernel/random/boot_id: %m");
	close(file);
	gethostname(self->host + identifier_size, sizeof(self->host) - identifier_size);
	if (sched_getaffinity(0, sizeof(self->processors), (cpu_set_t *)self->processors))
		memset(self->processors, 0xff, sizeof(self->processors));
	self->most_neighbours = limit <= 0 || gexi_client.variant->maps_all ? gasneti_nodes : limit;
	if (!stat("/proc/self/ns/pid", &namespace))
		self->process_namespace = namespace.st_ino;
	gexi_inbox_open();
	if (gexi_segment_create(&auxiliary, "gex_Client_Init", NULL,
				gexi_lanes_place(gexi_loans_place(reserved))))
		gexi_fatal("gex_Client_Init", "cannot create the auxiliary segment");
	gexi_endpoints[GEXI_AUXILIARY_INDEX]->segment = auxiliary;
	self->auxiliary = auxiliary->share;
}

static void add_member(struct group *group, gex_Rank_t rank)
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

		while (found < host.count &&
		       memcmp(ranks[rank].host, ranks[first_ranks[found]].host,
			      sizeof(ranks->host)) != 0)
			found++;
		if (found == host.count)
			first_ranks[host.count++] = rank;
		places[rank].host = found;
	}
	free(first_ranks);
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		if (places[rank].host != places[gasneti_mynode].host)
			continue;
		add_member(&host, rank);
		if (ranks[rank].process_namespace &&
		    ranks[rank].process_namespace == ranks[gasneti_mynode].process_namespace)
			processes[rank] = ranks[rank].auxiliary.process;
		for (size_t i = 0; i < sizeof(processors); i++)
			processors[i] |= ranks[rank].processors[i];
	}
	gexi_job.crowded =
		(int)host.size > CPU_COUNT_S(sizeof(processors), (cpu_set_t *)processors);
}

/* The ranks of this host that the limit on neighbours leaves with this one. */
static struct group find_candidates(uint64_t most_neighbours)
{
	gex_Rank_t index = host.index % most_neighbours, first = host.index - index;

	return (struct group){ .members = host.members + first,
			       .size = MIN(most_neighbours, host.size - first),
			       .index = index };
}

static void settle_auxiliary(const struct introduction *ranks, struct group candidates)
{
	gex_Segment_t auxiliary = gexi_endpoints[GEXI_AUXILIARY_INDEX]->segment;
	struct gexi_share *shares = gexi_allocate(candidates.size, sizeof(*shares));

	for (gex_Rank_t i = 0; i < candidates.size; i++)
		shares[i] = ranks[candidates.members[i].gex_jobrank].auxiliary;
	if (candidates.size > GEXI_POOLS)
		auxiliary->address = gexi_share_pool(&auxiliary->share, auxiliary->address, shares,
						     candidates.size, candidates.index);
	gexi_lanes_open(auxiliary->address);
	free(shares);
}

static void make_contact(struct group candidates)
{
	struct contact self = { 0 }, *ranks = gexi_allocate(gasneti_nodes, sizeof(self));

	if (all_are_connected)
		gexi_connect(self.address);
	self.auxiliary = gexi_segment_describe(gexi_endpoints[GEXI_AUXILIARY_INDEX]->segment);
	gexi_client.launcher->allgather(&self, ranks, sizeof(self));
	for (gex_Rank_t rank = 0; all_are_connected && rank < gasneti_nodes; rank++)
		gexi_fabric_add_peer(rank, ranks[rank].address);
	for (gex_Rank_t rank = 0, i = 0; rank < gasneti_nodes; rank++) {
		bool is_candidate =
			i < candidates.size && candidates.members[i].gex_jobrank == rank;

		gexi_segment_learn(GEXI_AUXILIARY_INDEX, rank, &ranks[rank].auxiliary,
				   is_candidate);
		i += is_candidate;
	}
	free(ranks);
}

/* Returns whether every rank maps every other. */
static bool compare_findings(struct finding *ranks)
{
	struct finding self = { .segment_limit = local_limit, .first_neighbour = gasneti_mynode };
	bool all_mapped = true;

	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		if (gexi_auxiliary_pointer(rank) && !self.neighbours++)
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

	if (named && *named && !gasneti_mynode && !gexi_client.variant->maps_all)
		gexi_check_provider();
}

static void find_neighbourhoods(const struct finding *ranks)
{
	global_limit = local_limit;
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		gex_Rank_t first = ranks[rank].first_neighbour;
		bool neighbour = first == ranks[gasneti_mynode].first_neighbour;

		places[rank].supernode =
			first == rank ? neighbourhood.count++ : places[first].supernode;
		global_limit = MIN(global_limit, ranks[rank].segment_limit);
		if (neighbour != (gexi_auxiliary_pointer(rank) != NULL))
			gexi_fatal("gex_Client_Init",
				   "this rank and rank %u do not agree on which ranks share memory",
				   rank);
		if (neighbour)
			add_member(&neighbourhood, rank);
	}
	gexi_job.all_mapped = neighbourhood.count == 1;
	if (gexi_client.variant->maps_all && !gexi_job.all_mapped)
		gexi_fatal("gex_Client_Init",
			   "the smp conduit needs all ranks to share memory, but they are on %u "
			   "hosts in %u neighbourhoods; build with the ofi conduit",
			   host.count, neighbourhood.count);
}

/* Clients take neighbours to map one another's segments, and nobody maps a whole address space. */
static void hide_neighbours(void)
{
	places = memcpy(gexi_allocate(gasneti_nodes, sizeof(*places)), places,
			gasneti_nodes * sizeof(*places));
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		places[rank].supernode = rank;
	neighbourhood = (struct group){ .members = neighbourhood.members, .count = gasneti_nodes };
	add_member(&neighbourhood, gasneti_mynode);
	local_limit = global_limit = UINTPTR_MAX;
}

void gexi_meet_ranks(size_t reserved)
{
	struct introduction self = { 0 },
			    *introductions = gexi_allocate(gasneti_nodes, sizeof(self));
	struct finding *findings = gexi_allocate(gasneti_nodes, sizeof(*findings));
	struct group candidates;

	gexi_job.places = places = gexi_allocate(gasneti_nodes, sizeof(*places));
	processes = gexi_allocate(gasneti_nodes, sizeof(*processes));
	introduce(&self, reserved);
	gexi_client.launcher->allgather(&self, introductions, sizeof(self));
	find_hosts(introductions);
	local_limit = gexi_segment_limit(host.size);
	candidates = find_candidates(introductions->most_neighbours);
	settle_auxiliary(introductions, candidates);
	all_are_connected =
		candidates.size < gasneti_nodes || gexi_client.variant->binds_everything;
	make_contact(candidates);
	/* Ranks in different containers cannot open one another's files, but weft can pass them. */
	if (!compare_findings(findings) && !all_are_connected) {
		all_are_connected = true;
		make_contact(candidates);
		compare_findings(findings);
	}
	if (!all_are_connected)
		check_named_provider();
	find_neighbourhoods(findings);
	if (gexi_client.variant->binds_everything)
		hide_neighbours();
	free(introductions);
	free(findings);
}

pid_t gexi_process_of(gex_Rank_t jobrank)
{
	return processes[jobrank];
}

bool gexi_all_are_connected(void)
{
	return all_are_connected;
}

uintptr_t gasnet_getMaxLocalSegmentSize(void)
{
	return local_limit;
}

uintptr_t gasnet_getMaxGlobalSegmentSize(void)
{
	return global_limit;
}

static void output(gex_Rank_t *place, gex_Rank_t value)
{
	if (place)
		*place = value;
}

static void describe(const struct group *group, gex_RankInfo_t **info_p, gex_Rank_t *count_p,
		     gex_Rank_t *index_p)
{
	if (info_p)
		*info_p = group->members;
	output(count_p, group->size);
	output(index_p, group->index);
}

void gex_System_QueryNbrhdInfo(gex_RankInfo_t **info_p, gex_Rank_t *count_p, gex_Rank_t *index_p)
{
	describe(&neighbourhood, info_p, count_p, index_p);
}

void gex_System_QueryHostInfo(gex_RankInfo_t **info_p, gex_Rank_t *count_p, gex_Rank_t *index_p)
{
	describe(&host, info_p, count_p, index_p);
}

void gex_System_QueryMyPosition(gex_Rank_t *nbrhd_count_p, gex_Rank_t *nbrhd_p,
				gex_Rank_t *host_count_p, gex_Rank_t *host_p)
{
	output(nbrhd_count_p, neighbourhood.count);
	output(nbrhd_p, places[gasneti_mynode].supernode);
	output(host_count_p, host.count);
	output(host_p, places[gasneti_mynode].host);
}

int gasnet_getNodeInfo(gasnet_nodeinfo_t *table, int count)
{
	if (!places)
		return gexi_refuse(GASNET_ERR_NOT_INIT, __func__, "called before start-up");
	for (gex_Rank_t rank = 0; (int)rank < count && rank < gasneti_nodes; rank++) {
		table[rank] = places[rank];
		table[rank].offset = gexi_bound_segments(0)[rank].shift;
	}
	return GASNET_OK;
}
