#include "soap/eventing/eventing.h"
#include "soap/factory/factory.h"
#include "soap/onvif/onvif.h"
#include "soap/soap.h"
#include "soap/w3c/w3c.h"
#include "soap/wsman/wsman.h"

/* One that extends another comes before it. */
const wse_dialect *const wse_soap_dialects[] = {
	&wse_onvif.soap.core,
	&wse_wsn.soap.core,
	&wse_w3c.soap.core,
	&wse_wsman.soap.core,
	&wse_eventing.soap.core,
	&wse_factory.core,
	NULL,
};

const wse_soap_dialect *wse_soap_dialect_of(const wse_dialect *core)
{
	for (const wse_dialect *const *each = wse_soap_dialects; *each; each++) {
		if (*each == core)
			return (const wse_soap_dialect *)core;
	}
	return NULL;
}

const wse_soap_dialect *wse_soap_dialect_for(const wse_call *call)
{
	for (const wse_dialect *const *each = wse_soap_dialects; *each; each++) {
		const wse_soap_dialect *dialect = (const wse_soap_dialect *)*each;
		if (dialect->claims(call))
			return dialect;
	}
	return &wse_wsman.soap;
}
