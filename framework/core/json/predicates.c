#include "core/json/predicates.h"

#include "core/json/fields.h"

static void add_target(const char *target, void *predicates)
{
	wse_predicates_add_target(predicates, target);
}

static void add_filter(const char *filter, void *predicates)
{
	wse_predicates_add_filter(predicates, filter);
}

static wse_status read_predicate(const json_t *object, wse_predicates *predicates, wse_error *err)
{
	const char *datastore = NULL;
	WSE_TRY(wse_field_check_all(
		object, WSE_FIELDS("targets", "datastore", "datastore-xpath-filter"), err));
	WSE_TRY(wse_field_text(object, "datastore", &datastore, err));
	wse_predicates_add(predicates, datastore);
	WSE_TRY(wse_field_each_text(object, "targets", add_target, predicates, err));
	return wse_field_each_text(object, "datastore-xpath-filter", add_filter, predicates, err);
}

wse_status wse_predicates_read_json(const json_t *list, wse_predicates *predicates, wse_error *err)
{
	if (!json_is_array(list))
		return wse_fail(err, WSE_INVALID, "predicates: must be a list of objects");
	for (size_t i = 0; i < json_array_size(list); i++) {
		if (read_predicate(json_array_get(list, i), predicates, err) != WSE_OK)
			return wse_fail(err, err->status, "predicates[%zu]: %s", i, err->text);
	}
	return WSE_OK;
}
