#include "manager/answers.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <uthash.h>

#include "base/memory.h"

#define YES "yes"
#define NO "no "
#define LONGEST_REASON 4096

/* It lasts while it is on the board or has claims. */
struct wse_answer {
	char *text;         /* as the board has it, or NULL */
	wse_claim **claims; /* one; two while a holding is replaced by its equal */
	size_t claim_count;
	UT_hash_handle hh;
	char key[];
};

struct wse_answers {
	wse_pool *pool;
	struct wse_answer *all;
};

wse_answers *wse_answers_new(wse_pool *pool)
{
	wse_answers *answers = WSE_NEW(wse_answers);
	answers->pool = pool;
	return answers;
}

static void release(struct wse_answer *answer)
{
	free((void *)answer->claims);
	free(answer->text);
	free(answer);
}

void wse_answers_free(wse_answers **answers)
{
	if (!*answers)
		return;
	struct wse_answer *each = (*answers)->all;
	HASH_CLEAR(hh, (*answers)->all);
	for (struct wse_answer *next = NULL; each; each = next) {
		next = each->hh.next;
		release(each);
	}
	free(*answers);
	*answers = NULL;
}

static struct wse_answer *find(const wse_answers *answers, const char *key)
{
	struct wse_answer *answer = NULL;
	HASH_FIND_STR(answers->all, key, answer);
	return answer;
}

static struct wse_answer *find_or_add(wse_answers *answers, const char *key)
{
	struct wse_answer *answer = find(answers, key);
	if (!answer) {
		answer = wse_alloc(sizeof(*answer) + strlen(key) + 1);
		stpcpy(answer->key, key);
		HASH_ADD_STR(answers->all, key, answer);
	}
	return answer;
}

static void drop_if_unused(wse_answers *answers, struct wse_answer *answer)
{
	if (answer->text || answer->claim_count)
		return;
	HASH_DEL(answers->all, answer);
	release(answer);
}

static void save(const wse_answers *answers, const char *key, const char *text)
{
	char *mark = wse_strf(WSE_ANSWER_MARKS "%s", key);
	wse_pool_save_mark(answers->pool, mark, text);
	free(mark);
}

/* A subscription may get other terms under the same id, and the old answer is not for those. */
static char *key_of(const wse_claim *claim)
{
	size_t count = 0;
	wse_want *wants = wse_claim_wants(claim, &count);
	wse_text rows = { 0 };
	for (size_t i = 0; i < count; i++)
		wse_text_addf(&rows, "%s\n%s\n%s\n", wants[i].target, wants[i].datastore,
		              wants[i].filter);
	unsigned char sum[EVP_MAX_MD_SIZE];
	WSE_ASSERT(EVP_Digest(rows.data, rows.size, sum, NULL, EVP_sha256(), NULL));
	uint64_t digest = 0;
	for (size_t i = 0; i < sizeof(digest); i++)
		digest = digest << 8 | sum[i];
	wse_text_free(&rows);
	free(wants);
	return wse_strf("%s/%s/%016" PRIx64, wse_source_name(claim->desk->source),
	                wse_subscription_id(claim->subscription), digest);
}

static bool is_open_to_all(const wse_answers *answers, const wse_desk *desk)
{
	const struct wse_answer *general = find(answers, wse_source_name(desk->source));
	return general && !desk->is_here;
}

/* An acceptance stands when its mark goes, as it does while a plugin restarts. */
static void follow(const wse_answers *answers, wse_claim *claim)
{
	const char *text = claim->answer->text;
	if (text && wse_starts_with(text, NO))
		wse_claim_decide(claim, WSE_REJECTED, text + strlen(NO));
	else if (text || is_open_to_all(answers, claim->desk))
		wse_claim_decide(claim, WSE_ACCEPTED, NULL);
	else if (claim->acceptance == WSE_REJECTED)
		wse_claim_decide(claim, WSE_PENDING, NULL);
}

void wse_answers_join(wse_answers *answers, wse_claim *claim)
{
	char *key = key_of(claim);
	struct wse_answer *answer = claim->answer = find_or_add(answers, key);
	free(key);
	answer->claims =
		wse_resize((void *)answer->claims, answer->claim_count + 1, sizeof(wse_claim *));
	answer->claims[answer->claim_count++] = claim;
	const wse_claim *equal = answer->claims[0];
	if (equal != claim)
		wse_claim_decide(claim, equal->acceptance, equal->reason);
	else
		follow(answers, claim);
}

static bool is_answered_singly(const wse_desk *desk)
{
	return desk->is_here && !desk->accepts_everything;
}

void wse_answers_leave(wse_answers *answers, wse_claim *claim, bool for_good)
{
	struct wse_answer *answer = claim->answer;
	size_t index = 0;
	while (answer->claims[index] != claim)
		index++;
	answer->claims[index] = answer->claims[--answer->claim_count];
	if (for_good && !answer->claim_count && claim->desk->is_here &&
	    (answer->text || is_answered_singly(claim->desk)))
		save(answers, answer->key, NULL);
	drop_if_unused(answers, answer);
}

void wse_answers_tell(wse_answers *answers, const wse_claim *claim)
{
	if (!is_answered_singly(claim->desk) || claim != claim->answer->claims[0])
		return;
	char rejection[LONGEST_REASON] = NO;
	if (claim->reason)
		wse_copy_cut(rejection + strlen(NO), sizeof(rejection) - strlen(NO), claim->reason);
	if (claim->acceptance != WSE_PENDING)
		save(answers, claim->answer->key,
		     claim->acceptance == WSE_ACCEPTED ? YES : rejection);
}

void wse_answers_tell_all(wse_answers *answers, const wse_desk *desk)
{
	for (const wse_claim *claim = desk->claims; claim; claim = claim->next) {
		if (!claim->answer->text)
			wse_answers_tell(answers, claim);
	}
	save(answers, wse_source_name(desk->source), desk->accepts_everything ? YES : NULL);
}

void wse_answers_start_afresh(wse_answers *answers, wse_desk *desk)
{
	char *prefix = wse_strf("%s/", wse_source_name(desk->source));
	for (struct wse_answer *each = answers->all; each; each = each->hh.next) {
		if (!each->text || !wse_starts_with(each->key, prefix) ||
		    (each->claim_count && wse_same(each->text, YES)))
			continue;
		save(answers, each->key, NULL);
		/* The mark's echo drops one that has no claims. */
		wse_replace(&each->text, NULL);
		for (size_t i = 0; i < each->claim_count; i++)
			follow(answers, each->claims[i]);
	}
	free(prefix);
}

void wse_answers_hear(wse_answers *answers, const char *key, const char *text)
{
	struct wse_answer *answer = find_or_add(answers, key);
	wse_replace(&answer->text, text);
	for (size_t i = 0; i < answer->claim_count; i++) {
		if (!answer->claims[i]->desk->is_here)
			follow(answers, answer->claims[i]);
	}
	drop_if_unused(answers, answer);
}

void wse_answers_follow_all(wse_answers *answers, wse_desk *desk)
{
	for (wse_claim *claim = desk->claims; claim && !desk->is_here; claim = claim->next)
		follow(answers, claim);
}
