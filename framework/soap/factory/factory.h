/* The factory of queues, groups and signed references: wsdl/distributors.wsdl. */
#ifndef WSE_SOAP_FACTORY_H
#define WSE_SOAP_FACTORY_H

#include "soap/call.h"

extern const wse_soap_dialect wse_factory;

/* For the files of this folder. */

/* The request's child of that name, or NULL. */
const xmlNode *wse_factory_field(const wse_call *call, const char *name);
wse_status wse_factory_read_lease(wse_call *call, wse_lease_request *lease_r);
/* Adds an endpoint reference that is only an address. */
void wse_factory_add_reference(wse_text *out, const char *name, const char *address);

wse_status wse_factory_create_queue(wse_call *call);
wse_status wse_factory_create_group(wse_call *call);
wse_status wse_factory_add_member(wse_call *call);
wse_status wse_factory_remove_member(wse_call *call);
wse_status wse_factory_get(wse_call *call);
wse_status wse_factory_renew(wse_call *call);
wse_status wse_factory_destroy(wse_call *call);
wse_status wse_factory_sign(wse_call *call);

#endif
