// SPDX-License-Identifier: MIT
/* pprof's format: a gzipped protocol buffer, with the field numbers of its profile.proto. */
#include <string.h>
#include <zlib.h>

#include "formats.h"
#include "heartbeat.h"

enum field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_DEFAULT_TYPE = 14,

	TYPE_NAME = 1,
	TYPE_UNIT = 2,

	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,

	LABEL_KEY = 1,
	LABEL_TEXT = 2,

	MAPPING_ID = 1,
	MAPPING_START = 2,
	MAPPING_END = 3,
	MAPPING_OFFSET = 4,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILE = 4,
};

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

struct message {
	u8 *bytes;
	size_t length;
};

/* Fields may come in any order, so strings and functions go out as they are met. */
struct encoder {
	struct message profile;
	u64 strings, functions;
	u64 *mapping_ids; /* as written, by the profile's own; both have 0 for none */
	bool labels;
};

static void put_varint(struct message *message, u64 value)
{
	do {
		*append(message->bytes, message->length) = (value & 0x7f) | (value > 0x7f) << 7;
	} while (value >>= 7);
}

static void put_number(struct message *message, enum field field, u64 value)
{
	put_varint(message, field << 3 | WIRE_VARINT);
	put_varint(message, value);
}

static void put_bytes(struct message *message, enum field field, const u8 *bytes, size_t length)
{
	put_varint(message, field << 3 | WIRE_BYTES);
	put_varint(message, length);
	for (size_t i = 0; i < length; i++)
		*append(message->bytes, message->length) = bytes[i];
}

/* Consumes @inner. */
static void put_message(struct message *message, enum field field, struct message *inner)
{
	put_bytes(message, field, inner->bytes, inner->length);
	free(inner->bytes);
}

/* Returns the index of @text; that of NULL is 0, the empty string's. */
static u64 add_string(struct encoder *encoder, const char *text)
{
	if (!text)
		return 0;
	put_bytes(&encoder->profile, PROFILE_STRING, (const u8 *)text, strlen(text));
	return encoder->strings++;
}

static void add_type(struct encoder *encoder, enum field field, const char *name, const char *unit)
{
	struct message type = { 0 };

	put_number(&type, TYPE_NAME, add_string(encoder, name));
	put_number(&type, TYPE_UNIT, add_string(encoder, unit));
	put_message(&encoder->profile, field, &type);
}

/* The label is for "pprof -tags" and -tagfocus. */
static void add_share(struct encoder *encoder, const struct profile *profile,
		      const struct sample *sample, const struct share *share)
{
	struct message message = { 0 }, label = { 0 };

	for (size_t i = 0; i < sample->depth; i++)
		put_number(&message, SAMPLE_LOCATION, sample->locations[i]->id);
	put_number(&message, SAMPLE_VALUE, share->allocated.objects);
	put_number(&message, SAMPLE_VALUE, share->allocated.bytes);
	if (profile->kind != PROFILE_CHURN) {
		put_number(&message, SAMPLE_VALUE, share->live.objects);
		put_number(&message, SAMPLE_VALUE, share->live.bytes);
	}
	if (encoder->labels) {
		put_number(&label, LABEL_KEY, add_string(encoder, "process"));
		put_number(&label, LABEL_TEXT, add_string(encoder, share->origin->label));
		put_message(&message, SAMPLE_LABEL, &label);
	}
	put_message(&encoder->profile, PROFILE_SAMPLE, &message);
}

static void add_mapping(struct encoder *encoder, const struct mapping *mapping, u64 id)
{
	struct message message = { 0 };

	encoder->mapping_ids[mapping->id] = id;
	put_number(&message, MAPPING_ID, id);
	put_number(&message, MAPPING_START, mapping->start);
	put_number(&message, MAPPING_END, mapping->end);
	put_number(&message, MAPPING_OFFSET, mapping->offset);
	put_number(&message, MAPPING_FILE, add_string(encoder, mapping->path));
	put_number(&message, MAPPING_BUILD_ID, add_string(encoder, mapping->build_id));
	put_number(&message, MAPPING_HAS_FUNCTIONS, true);
	put_message(&encoder->profile, PROFILE_MAPPING, &message);
}

/* pprof takes the first mapping for the program's, and Parca wants the ids in order. */
static void add_mappings(struct encoder *encoder, const struct profile *profile)
{
	u64 id = 0;

	encoder->mapping_ids = zeroed_array(profile->mapping_count + 1, sizeof(u64));
	for (int libraries = 0; libraries <= 1; libraries++)
		for (size_t i = 0; i < profile->mapping_count; i++)
			if (!!strstr(profile->mappings[i].path, ".so") == libraries)
				add_mapping(encoder, &profile->mappings[i], ++id);
}

/* pprof merges functions of the same name, and shortens a name that equals the system's. */
static u64 add_function(struct encoder *encoder, const struct frame *frame)
{
	struct message message = { 0 };
	u64 name = add_string(encoder, frame->function);

	put_number(&message, FUNCTION_ID, ++encoder->functions);
	put_number(&message, FUNCTION_NAME, name);
	put_number(&message, FUNCTION_SYSTEM_NAME, name);
	put_number(&message, FUNCTION_FILE, add_string(encoder, frame->file));
	put_message(&encoder->profile, PROFILE_FUNCTION, &message);
	return encoder->functions;
}

static void add_location(struct encoder *encoder, const struct profile *profile,
			 const struct location *location)
{
	const struct mapping *mapping = location_mapping(profile, location);
	struct message message = { 0 };

	put_number(&message, LOCATION_ID, location->id);
	put_number(&message, LOCATION_MAPPING, encoder->mapping_ids[location->mapping_id]);
	put_number(&message, LOCATION_ADDRESS, location->offset + (mapping ? mapping->base : 0));
	for (size_t i = 0; i < location->frame_count; i++) {
		struct message line = { 0 };

		put_number(&line, LINE_FUNCTION, add_function(encoder, &location->frames[i]));
		put_number(&line, LINE_NUMBER, location->frames[i].line);
		put_message(&message, LOCATION_LINE, &line);
	}
	put_message(&encoder->profile, PROFILE_LOCATION, &message);
}

static void write_gzipped(const struct message *message, FILE *out)
{
	const int gzip_wrapper = 16, default_memory = 8;
	z_stream stream = { .next_in = message->bytes, .avail_in = message->length };
	u8 piece[64 * KiB];
	int status;

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + gzip_wrapper,
			 default_memory, Z_DEFAULT_STRATEGY) != Z_OK)
		fail(EXIT_FAILURE, "out of memory");
	do {
		stream.next_out = piece;
		stream.avail_out = sizeof(piece);
		status = deflate(&stream, Z_FINISH);
		fwrite(piece, 1, sizeof(piece) - stream.avail_out, out);
	} while (status == Z_OK);
	deflateEnd(&stream);
}

/* Parca and Pyroscope name a series after the type of its period. */
static void describe_scrape(struct encoder *encoder, const struct scrape *scrape)
{
	add_type(encoder, PROFILE_PERIOD_TYPE, "space", "bytes");
	put_number(&encoder->profile, PROFILE_PERIOD, scrape->period);
	if (scrape->default_type)
		put_number(&encoder->profile, PROFILE_DEFAULT_TYPE,
			   add_string(encoder, scrape->default_type));
}

void profile_write_scrape(const struct profile *profile, const struct scrape *scrape, FILE *out)
{
	/* A scraper matches samples by their labels, so these must not come and go. */
	struct encoder encoder = { .labels = scrape || profile->origin_count > 1 };

	add_string(&encoder, "");
	/* As in Go's heap profiles. The last is the one shown by default. */
	add_type(&encoder, PROFILE_SAMPLE_TYPE, "alloc_objects", "count");
	add_type(&encoder, PROFILE_SAMPLE_TYPE, "alloc_space", "bytes");
	if (profile->kind != PROFILE_CHURN) {
		add_type(&encoder, PROFILE_SAMPLE_TYPE, "inuse_objects", "count");
		add_type(&encoder, PROFILE_SAMPLE_TYPE, "inuse_space", "bytes");
	}
	if (scrape)
		describe_scrape(&encoder, scrape);
	if (profile->by_calls)
		put_number(&encoder.profile, PROFILE_DEFAULT_TYPE,
			   add_string(&encoder, "alloc_objects"));
	for (size_t i = 0; i < profile->sample_count; i++) {
		const struct sample *sample = profile->samples[i];

		for (size_t j = 0; j < sample->share_count && !sample->doubt; j++)
			add_share(&encoder, profile, sample, &sample->shares[j]);
	}
	add_mappings(&encoder, profile);
	for (size_t i = 0; i < profile->location_count; i++)
		add_location(&encoder, profile, profile->locations[i]);
	if (scrape || profile->duration_ms)
		put_number(&encoder.profile, PROFILE_TIME, time_of_day_us() * 1000);
	put_number(&encoder.profile, PROFILE_DURATION, profile->duration_ms * 1000000);
	write_gzipped(&encoder.profile, out);
	free(encoder.profile.bytes);
	free(encoder.mapping_ids);
}

void profile_write_pprof(const struct profile *profile, FILE *out)
{
	profile_write_scrape(profile, NULL, out);
}
