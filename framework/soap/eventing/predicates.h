/* The filter dialect that names targets, and through them the sources: core/predicates.h in XML. */
#ifndef WSE_SOAP_EVENTING_PREDICATES_H
#define WSE_SOAP_EVENTING_PREDICATES_H

#include "soap/eventing/filter.h"

#define WSE_PREDICATES_DIALECT WSE_NS "/predicates"

/* Is the Filter in that dialect? Accepts NULL. */
bool wse_eventing_has_predicates(const xmlNode *filter);
/* Gives the terms their selection. */
wse_status wse_eventing_read_predicates(wse_call *call, const wse_filtering *filtering,
                                        const xmlNode *filter, wse_terms *terms);

#endif
