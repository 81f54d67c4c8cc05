/* WS-Eventing as the W3C published it in 2011. */
#ifndef WSE_SOAP_W3C_H
#define WSE_SOAP_W3C_H

#include "soap/eventing/eventing.h"

extern const wse_eventing_dialect wse_w3c;

#endif
