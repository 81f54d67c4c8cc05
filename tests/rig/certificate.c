#include "tests/rig/certificate.h"

#include "tests/rig/process.h"

const wse_rig_certificate *rig_certificate(const char *name, const wse_rig_certificate *issuer)
{
	wse_rig_certificate *made = test_keep(WSE_NEW(wse_rig_certificate));

	made->cert = test_scratch(test_format("%s.crt", name));
	made->key = test_scratch(test_format("%s.key", name));

	const char *const *argv =
		WORDS("openssl", "req", "-x509", "-noenc", "-newkey", "ec", "-pkeyopt",
	              "ec_paramgen_curve:P-256", "-subj", test_format("/CN=%s", name), "-addext",
	              "subjectAltName=IP:127.0.0.1,DNS:localhost", "-out", made->cert, "-keyout",
	              made->key);
	if (issuer)
		argv = rig_join_words(argv, WORDS("-CA", issuer->cert, "-CAkey", issuer->key,
		                                  "-addext", "basicConstraints=CA:FALSE"));
	if (rig_exit_status(rig_spawn(argv)) != 0)
		FAIL("openssl cannot make the certificate \"%s\"", name);
	return made;
}
