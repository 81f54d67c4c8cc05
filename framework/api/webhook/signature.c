#include "api/webhook/signature.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>

#include "base/memory.h"

#define PREFIX "whsec_"
#define SHORTEST_KEY 24
#define LONGEST_KEY 64
#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

struct wse_signing_key {
	unsigned char bytes[LONGEST_KEY + 2]; /* EVP_DecodeBlock decodes the padding too */
	size_t size;
};

/* 0 unless it is base64, with its padding. */
static size_t decoded_size(const char *text)
{
	size_t digits = strspn(text, BASE64_DIGITS);
	size_t padding = strspn(text + digits, "=");
	bool is_base64 = !text[digits + padding] && padding <= 2 && (digits + padding) % 4 == 0;
	return is_base64 ? digits * 3 / 4 : 0;
}

wse_status wse_signing_key_read(const char *secret, wse_signing_key **key_r, wse_error *err)
{
	const char *encoded = wse_starts_with(secret, PREFIX) ? secret + strlen(PREFIX) : secret;
	size_t size = decoded_size(encoded);
	if (size < SHORTEST_KEY || size > LONGEST_KEY)
		return wse_fail(err, WSE_INVALID,
		                "must be \"" PREFIX
		                "\" and then the base64 of %d to %d random bytes",
		                SHORTEST_KEY, LONGEST_KEY);
	*key_r = WSE_NEW(wse_signing_key);
	(*key_r)->size = size;
	EVP_DecodeBlock((*key_r)->bytes, (const unsigned char *)encoded, (int)strlen(encoded));
	return WSE_OK;
}

void wse_signing_key_free(wse_signing_key **key)
{
	if (*key)
		OPENSSL_cleanse(*key, sizeof(**key));
	free(*key);
	*key = NULL;
}

void wse_signature_add(wse_text *out, const wse_signing_key *key, const char *message_id,
                       int64_t timestamp, wse_span body)
{
	wse_text content = { 0 };
	wse_text_addf(&content, "%s.%" PRId64 ".", message_id, timestamp);
	wse_text_add_span(&content, body);
	unsigned char digest[SHA256_DIGEST_LENGTH];
	WSE_ASSERT(HMAC(EVP_sha256(), key->bytes, (int)key->size, (unsigned char *)content.data,
	                content.size, digest, NULL));
	wse_text_free(&content);

	char encoded[2 * sizeof(digest)];
	EVP_EncodeBlock((unsigned char *)encoded, digest, sizeof(digest));
	wse_text_addf(out, "v1,%s", encoded);
}
