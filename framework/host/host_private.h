/* The host, as host.c and inquiries.c see it. */
#ifndef WSE_HOST_PRIVATE_H
#define WSE_HOST_PRIVATE_H

#include "host/duties.h"
#include "host/far_queries.h"
#include "host/host.h"

struct wse_host {
	wse_stage stage;
	wse_plugin *instances; /* of the sources that this node has a section for */
	wse_plugin *built_in;  /* it also holds the subscriptions of an embedding program */
	wse_publishers *publishers;

	/* NULL on a single machine. */
	wse_declarations *declarations;
	wse_duties *duties;
	wse_far_queries *far_queries;
};

#endif
