/* Certificates made for one test, as PEM files in its scratch folder. */
#ifndef TESTS_RIG_CERTIFICATE_H
#define TESTS_RIG_CERTIFICATE_H

typedef struct {
	const char *cert;
	const char *key;
} wse_rig_certificate;

/*
 * `name` is its common name, and it is valid for 127.0.0.1 and localhost. Without an issuer it
 * signs itself, and can issue others.
 */
const wse_rig_certificate *rig_certificate(const char *name, const wse_rig_certificate *issuer);

#endif
