#include "host/stage.h"

#include "base/memory.h"

struct search {
	const char *id;
	bool is_found;
};

static void compare(const wse_node *node, unsigned shards WSE_UNUSED, void *arg)
{
	struct search *search = arg;
	search->is_found |= wse_same(node->id.text, search->id);
}

bool wse_stage_has_node(const wse_stage *stage, const char *id)
{
	struct search search = { .id = id };
	wse_cluster_each_node(stage->cluster, compare, &search);
	return search.is_found;
}
