/* GET /status: what the status page shows, and no other route has. */
#include "api/page/latest.h"
#include "api/routes.h"
#include "api/values.h"
#include "cluster/cluster.h"
#include "config.h"

struct nodes {
	const wse_node *self;
	json_t *list;
};

static json_t *role_names(unsigned roles)
{
	json_t *names = json_array();
	if (roles & WSE_NODE_MANAGER)
		json_array_append_new(names, json_string("manager"));
	if (roles & WSE_NODE_NOTIFIER)
		json_array_append_new(names, json_string("notifier"));
	return names;
}

static void add_node(const wse_node *node, unsigned shards, void *arg)
{
	const struct nodes *nodes = arg;
	json_array_append_new(nodes->list,
	                      json_pack("{s:o, s:o, s:i, s:b}", "name", wse_json_text(node->name),
	                                "roles", role_names(node->roles), "shards", (int)shards,
	                                "self", wse_same(node->id.text, nodes->self->id.text)));
}

static json_t *list_nodes(wse_cluster *cluster)
{
	if (!cluster)
		return json_null();
	struct nodes nodes = { wse_cluster_self(cluster), json_array() };
	wse_cluster_each_node(cluster, add_node, &nodes);
	return nodes.list;
}

void wse_api_status(wse_request *request, void *context)
{
	const wse_service *service = context;
	wse_error err;
	if (wse_api_check_query(request, WSE_NO_PARAMETERS, &err) != WSE_OK) {
		wse_reply_problem(request, &err);
		return;
	}
	const wse_caller *caller = wse_request_caller(request);
	json_t *status =
		json_pack("{s:s, s:o, s:o, s:o}", "version", PACKAGE_VERSION, "user",
	                  wse_api_text(caller->user), "nodes", list_nodes(service->cluster),
	                  "events", wse_api_latest_events(service, caller));
	wse_reply_json(request, 200, &status);
}
