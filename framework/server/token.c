#include "server/token.h"

#include <openssl/sha.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/xsd/xsd.h"
#include "server/fingerprint.h"

/* How far a client's clock may be from ours, either way. */
#define TOLERANCE WSE_MINUTES(5)
#define MOST_SPENT 100000

typedef struct {
	wse_fingerprint fingerprint;
	int64_t created;
	UT_hash_handle hh;
} spent_token;

struct wse_spent_tokens {
	spent_token *all;     /* in the order of their coming */
	int64_t forgotten_to; /* a token of this time or before may have been seen */
};

wse_spent_tokens *wse_spent_tokens_new(void)
{
	return WSE_NEW(wse_spent_tokens);
}

static void forget_oldest(wse_spent_tokens *spent)
{
	spent_token *oldest = spent->all;
	spent->forgotten_to = WSE_MAX(spent->forgotten_to, oldest->created);
	HASH_DEL(spent->all, oldest);
	WSE_ASSERT(spent->all != oldest);
	free(oldest);
}

void wse_spent_tokens_free(wse_spent_tokens **spent)
{
	while (*spent && (*spent)->all)
		forget_oldest(*spent);
	free(*spent);
	*spent = NULL;
}

static bool add_decoded(wse_text *out, const char *base64)
{
	EVP_ENCODE_CTX *decoder = EVP_ENCODE_CTX_new();
	WSE_ASSERT(decoder);
	size_t length = strlen(base64);
	unsigned char *room = (unsigned char *)wse_text_reserve(out, length);
	int size = 0, rest = 0;
	EVP_DecodeInit(decoder);
	bool valid = EVP_DecodeUpdate(decoder, room, &size, (const unsigned char *)base64,
	                              (int)length) >= 0 &&
	             EVP_DecodeFinal(decoder, room + size, &rest) == 1;
	EVP_ENCODE_CTX_free(decoder);
	wse_text_resize(out, out->size + (valid ? (size_t)(size + rest) : 0));
	return valid;
}

static bool digest_matches(const wse_token *token, const char *password)
{
	wse_text text = { 0 };
	bool has_nonce = add_decoded(&text, token->nonce) && text.size;
	wse_text_addf(&text, "%s%s", token->created, password);
	unsigned char digest[SHA_DIGEST_LENGTH], expected[2 * SHA_DIGEST_LENGTH];
	SHA1((const unsigned char *)text.data, text.size, digest);
	EVP_EncodeBlock(expected, digest, sizeof(digest));
	OPENSSL_cleanse(text.data, text.size);
	wse_text_free(&text);
	return wse_secrets_equal(token->password, (const char *)expected) && has_nonce;
}

bool wse_token_matches(const wse_token *token, const char *password)
{
	if (token->is_digest)
		return token->nonce && token->created && digest_matches(token, password);
	return wse_secrets_equal(wse_fingerprint_of(EVP_sha256(), "%s", token->password).hex,
	                         wse_fingerprint_of(EVP_sha256(), "%s", password).hex);
}

/* A digest is known by itself, since one nonce can be written in several ways. */
static bool remember(wse_spent_tokens *spent, const wse_token *token, int64_t created)
{
	wse_fingerprint fingerprint = wse_fingerprint_of(
		EVP_sha256(), "%s", token->is_digest ? token->password : token->nonce);
	spent_token *found = NULL;
	HASH_FIND_STR(spent->all, fingerprint.hex, found);
	if (found || created <= spent->forgotten_to)
		return false;
	spent_token *added = WSE_NEW(spent_token);
	*added = (spent_token){ .fingerprint = fingerprint, .created = created };
	HASH_ADD_STR(spent->all, fingerprint.hex, added);
	return true;
}

const char *wse_token_spend(wse_spent_tokens *spent, const wse_token *token)
{
	int64_t now = wse_wall(), created = now;
	wse_error ignored;
	if (token->created && (wse_xsd_read_time(token->created, &created, &ignored) != WSE_OK ||
	                       llabs(created - now) > TOLERANCE))
		return "the token's Created is not within five minutes of this server's time";
	while (spent->all &&
	       (spent->all->created < now - TOLERANCE || HASH_COUNT(spent->all) >= MOST_SPENT))
		forget_oldest(spent);
	return !token->nonce || remember(spent, token, created) ? NULL
	                                                        : "the token has been used before";
}
