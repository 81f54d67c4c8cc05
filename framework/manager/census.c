#include "manager/census.h"

#include "manager/roster.h"

static void add_feed(wse_feed *feed, void *census)
{
	wse_census_add(census, feed);
}

void wse_manager_take_census(wse_manager *manager, wse_census *census_r)
{
	*census_r = (wse_census){ 0 };
	wse_manager_each(manager, &(wse_caller){ .roles = WSE_ROLE_ADMIN }, add_feed, census_r);
	wse_census_close(census_r, manager->notifier);
}

wse_status wse_manager_check_health(wse_manager *manager, wse_error *err)
{
	/* First, since a thread that is stuck may hold the lock that the next check needs. */
	WSE_TRY(wse_loops_check(WSE_STUCK_AFTER, err));
	return wse_notifier_check_health(manager->notifier, err);
}
