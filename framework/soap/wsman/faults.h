/* WS-Management's faults (clause 14). The action follows the subcode's namespace (R14.2-2). */
#ifndef WSE_SOAP_WSMAN_FAULTS_H
#define WSE_SOAP_WSMAN_FAULTS_H

#include "soap/wsman/wsman.h"

/* Initialisers. */
#define WSE_WSMAN_FAULT(code, subcode, detail)                                             \
	{                                                                                  \
		(code), "wsman", WSE_WSMAN_NS, (subcode), WSE_WSMAN_URI "/fault", (detail) \
	}
#define WSE_WSMAN_EVENTING_FAULT(code, subcode)                                           \
	{                                                                                 \
		(code), "wse", WSE_EVENTING_NS, (subcode), WSE_EVENTING_NS "/fault", NULL \
	}
#define WSE_FAULT_DETAIL(name) \
	"<wsman:FaultDetail>" WSE_WSMAN_URI "/faultDetail/" name "</wsman:FaultDetail>"

/* Values, each with the name of its detail. */
#define WSE_DETAILED_FAULT(subcode, detail) \
	((wse_fault)WSE_WSMAN_FAULT(WSE_SENDER, subcode, WSE_FAULT_DETAIL(detail)))
#define WSE_ENCODING_LIMIT(detail) WSE_DETAILED_FAULT("EncodingLimit", detail)
#define WSE_INVALID_BOOKMARK(detail) WSE_DETAILED_FAULT("InvalidBookmark", detail)
#define WSE_INVALID_OPTIONS(detail) WSE_DETAILED_FAULT("InvalidOptions", detail)
#define WSE_INVALID_SELECTORS(detail) WSE_DETAILED_FAULT("InvalidSelectors", detail)
#define WSE_UNSUPPORTED_FEATURE(detail) WSE_DETAILED_FAULT("UnsupportedFeature", detail)

/* The fault for a failure that named none. */
wse_fault wse_wsman_fault_for(wse_call *call);

#endif
