/* Old positions map to new ones, however the records were cut and whichever were missing. */
#include "moving/atlas.h"
#include "tests/harness/harness.h"

#define RECORDS 3000
#define EVENTS 6 /* in each */
#define FIRST 40

/* Where each old position went. That of a missing event goes to the next that there is. */
static wse_position truth[FIRST + RECORDS + 1][EVENTS];

static void chart(wse_atlas *atlas)
{
	uint64_t next = 8;
	for (uint64_t record = FIRST; record < FIRST + RECORDS; record++) {
		if (!test_random_below(20))
			continue;
		wse_position at = 0;
		for (size_t index = 0; index < EVENTS; index++) {
			if (!index || !test_random_below(4)) {
				wse_atlas_add(atlas, WSE_POSITION(record, index), next);
				at = WSE_POSITION(next++, 0);
			}
			truth[record][index] = at++;
		}
	}
	wse_atlas_end(atlas, WSE_POSITION(FIRST + RECORDS, 0), next);
	truth[FIRST + RECORDS][0] = WSE_POSITION(next, 0);
	for (size_t record = FIRST + RECORDS; record--;) {
		for (size_t index = 0; index < EVENTS; index++)
			truth[record][index] = truth[record][index] ?: truth[record + 1][0];
	}
}

static wse_position true_place(wse_position old)
{
	return truth[WSE_POSITION_RECORD(old)][WSE_POSITION_INDEX(old)];
}

TEST(every_position_that_was_wanted_is_mapped)
{
	wse_atlas atlas = { 0 };
	for (uint64_t record = FIRST + RECORDS; record--;) {
		for (size_t index = 0; index < EVENTS; index++)
			wse_atlas_want(&atlas, WSE_POSITION(record, index));
	}
	wse_atlas_want(&atlas, WSE_POSITION(FIRST + RECORDS, 0));
	chart(&atlas);

	for (size_t i = 0; i < atlas.wanted_count; i++)
		REQUIRE(wse_atlas_map(&atlas, atlas.wanted[i]) == true_place(atlas.wanted[i]));
	wse_atlas_free(&atlas);
}

TEST(only_what_follows_a_wanted_position_is_kept_and_the_rest_is_never_guessed)
{
	wse_atlas atlas = { 0 };
	wse_atlas_want(&atlas, WSE_POSITION(2000, 3));
	wse_atlas_want(&atlas, WSE_POSITION(500, 0));
	chart(&atlas);
	EXPECT(atlas.count <= 2 * (WSE_ATLAS_REACH + 2) + 2);

	for (uint64_t record = 0; record < FIRST + RECORDS; record++) {
		wse_position old = WSE_POSITION(record, EVENTS - 1);
		wse_position mapped = 0;
		bool is_known = wse_stretches_map(atlas.stretches, atlas.count, old, &mapped);
		bool is_near = (record >= 500 && record < 540) || (record >= 2000 && record < 2040);
		REQUIRE_THAT(is_known ? mapped == true_place(old) : !is_near, "record %d",
		             (int)record);
	}
	wse_atlas_free(&atlas);
}
