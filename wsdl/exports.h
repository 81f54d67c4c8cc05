/*
 * Included before the generated code, where only the shared libgsoapssl can be used. That calls
 * back into these few functions and reads `namespaces`; the rest of the bindings stay hidden.
 */
#ifndef WSE_WSDL_EXPORTS_H
#define WSE_WSDL_EXPORTS_H

#pragma GCC visibility push(default)
#include <stdsoap2.h>

void *soap_getelement(struct soap *, const char *, int *);
int soap_putelement(struct soap *, const void *, const char *, int, int);
void soap_markelement(struct soap *, const void *, int);
void *soap_dupelement(struct soap *, const void *, int);
void soap_delelement(const void *, int);
#pragma GCC visibility pop

#endif
