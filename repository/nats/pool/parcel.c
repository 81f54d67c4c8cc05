#include "repository/nats/pool/parcel.h"

#include <endian.h>
#include <string.h>

#define FORMAT 1
/* JetStream's own bytes in its files, and our one header without its value. */
#define MESSAGE_OVERHEAD (34 + sizeof("NATS/1.0\r\nNats-Msg-Id: \r\n\r\n") - 1)

enum {
	RETAINS = 1 << 0,
	HAS_CHECKPOINT = 1 << 1,
	IS_ALONE = 1 << 2,
	IS_KEYED = 1 << 3,
};

struct __attribute__((packed)) head {
	uint8_t format;
	uint8_t flags;
	uint16_t index;
	uint32_t checkpoint_size;
	uint64_t number;
	uint64_t time;
	uint64_t horizon_number;
	uint64_t horizon_time;
};

static void add_label(wse_text *out, const char *label)
{
	label = label ? label : "";
	wse_text_add_span(out, (wse_span){ label, strlen(label) + 1 });
}

static void add_bytes(wse_text *out, wse_bytes bytes)
{
	if (bytes.size)
		wse_text_add_span(out, (wse_span){ bytes.data, bytes.size });
}

void wse_parcel_write(const wse_parcel *parcel, wse_text *out)
{
	struct head head = {
		.format = FORMAT,
		.flags = (uint8_t)((parcel->retains ? RETAINS : 0) |
		                   (parcel->is_alone ? IS_ALONE : 0) |
		                   (parcel->is_keyed ? IS_KEYED : 0) |
		                   (parcel->checkpoint.data ? HAS_CHECKPOINT : 0)),
		.index = htole16((uint16_t)parcel->index),
		.checkpoint_size = htole32((uint32_t)parcel->checkpoint.size),
		.number = htole64(parcel->record.number),
		.time = htole64((uint64_t)parcel->record.time),
		.horizon_number = htole64(parcel->horizon.number),
		.horizon_time = htole64((uint64_t)parcel->horizon.time),
	};
	add_bytes(out, (wse_bytes){ &head, sizeof(head) });
	add_label(out, parcel->record.source);
	add_label(out, parcel->id);
	add_bytes(out, parcel->checkpoint);
	add_bytes(out, parcel->record.events);
}

static bool take_label(wse_span *rest, const char **label_r)
{
	size_t size = strnlen(rest->data, rest->size) + 1;
	if (size > rest->size)
		return false;
	*label_r = rest->data;
	*rest = (wse_span){ rest->data + size, rest->size - size };
	return true;
}

bool wse_parcel_read(const wse_stored *stored, wse_parcel *parcel_r)
{
	struct head head;
	if (stored->data.size < sizeof(head))
		return false;
	memcpy(&head, stored->data.data, sizeof(head));
	wse_span rest = { stored->data.data + sizeof(head), stored->data.size - sizeof(head) };
	size_t checkpoint_size = le32toh(head.checkpoint_size);
	*parcel_r = (wse_parcel){
		.record.number = head.number ? le64toh(head.number) : stored->sequence,
		.record.time = (int64_t)le64toh(head.time),
		.horizon = { le64toh(head.horizon_number), (int64_t)le64toh(head.horizon_time) },
		.retains = head.flags & RETAINS,
		.is_keyed = head.flags & IS_KEYED,
		.is_alone = head.flags & IS_ALONE,
		.index = le16toh(head.index),
	};
	if (head.format != FORMAT || !take_label(&rest, &parcel_r->record.source) ||
	    !take_label(&rest, &parcel_r->id) || checkpoint_size > rest.size)
		return false;
	if (head.flags & HAS_CHECKPOINT)
		parcel_r->checkpoint = (wse_bytes){ rest.data, checkpoint_size };
	parcel_r->record.events =
		(wse_bytes){ rest.data + checkpoint_size, rest.size - checkpoint_size };
	return true;
}

uint64_t wse_parcel_weight(const wse_parcel *parcel, const wse_stored *stored)
{
	return MESSAGE_OVERHEAD + strlen(stored->subject) + strlen(parcel->id) + stored->data.size;
}
