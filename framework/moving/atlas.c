#include "moving/atlas.h"

#include "base/memory.h"

/* Doubles an array whenever its count reaches a power of two. */
static void *with_room(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : wse_resize(array, WSE_MAX(2 * count, 1), size);
}

void wse_atlas_want(wse_atlas *atlas, wse_position old)
{
	atlas->wanted = with_room(atlas->wanted, atlas->wanted_count, sizeof(old));
	atlas->wanted[atlas->wanted_count++] = old;
}

static int compare(const void *a, const void *b)
{
	wse_position one = *(const wse_position *)a;
	wse_position other = *(const wse_position *)b;
	return (one > other) - (one < other);
}

static void keep(wse_atlas *atlas, wse_stretch stretch)
{
	atlas->stretches = with_room(atlas->stretches, atlas->count, sizeof(stretch));
	atlas->stretches[atlas->count++] = stretch;
}

static void close_current(wse_atlas *atlas, wse_position end)
{
	for (; atlas->passed < atlas->wanted_count && atlas->wanted[atlas->passed] < end;
	     atlas->passed++)
		atlas->reach = WSE_ATLAS_REACH + 1;
	atlas->current.is_vague = !atlas->reach;
	if (atlas->reach || !atlas->count || !atlas->stretches[atlas->count - 1].is_vague)
		keep(atlas, atlas->current);
	atlas->reach -= atlas->reach > 0;
}

static void begin_stretch(wse_atlas *atlas, wse_position old, uint64_t record)
{
	if (atlas->current.to)
		close_current(atlas, old);
	else if (atlas->wanted)
		qsort(atlas->wanted, atlas->wanted_count, sizeof(old), compare);
	atlas->current = (wse_stretch){ old, WSE_POSITION(record, 0), false };
}

void wse_atlas_add(wse_atlas *atlas, wse_position old, uint64_t record)
{
	if (!atlas->current.to || wse_stretch_map(&atlas->current, old) != WSE_POSITION(record, 0))
		begin_stretch(atlas, old, record);
}

void wse_atlas_end(wse_atlas *atlas, wse_position old_end, uint64_t next_record)
{
	begin_stretch(atlas, old_end, next_record);
	atlas->current.is_vague = true;
	keep(atlas, atlas->current);
}

wse_position wse_atlas_map(const wse_atlas *atlas, wse_position old)
{
	wse_position mapped = 0;
	wse_stretches_map(atlas->stretches, atlas->count, old, &mapped);
	return mapped;
}

void wse_atlas_free(wse_atlas *atlas)
{
	free(atlas->wanted);
	free(atlas->stretches);
}
