/* gSOAP's generated skeleton: it checks a request's outline and chooses its operation. */
#ifndef WSE_SOAP_SKELETON_H
#define WSE_SOAP_SKELETON_H

#include "generated/soapStub.h"
#include "soap/call.h"

/*
 * Sets call->operation from the Body. WSE_NOT_FOUND: no contract has such an element. WSE_INVALID:
 * a required child is missing, or one in the element's own namespace is unknown or repeated.
 */
wse_status wse_skeleton_dispatch(wse_call *call);

/*
 * Defines the function that the skeleton calls for the element `prefix:Name`. `contract` is the
 * prefix that the WSDL file has for its target namespace.
 */
#define WSE_SOAP_SERVE(contract, prefix, Name, served)                                     \
	int __##contract##__##Name(struct soap *soap, struct _##prefix##__##Name *outline) \
	{                                                                                  \
		(void)outline;                                                             \
		((wse_call *)soap->user)->operation = &(served);                           \
		return SOAP_OK;                                                            \
	}

#endif
