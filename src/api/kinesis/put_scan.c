#include "api/kinesis/put_scan.h"

#include "base/base64.h"
#include "base/utf8.h"
#include "format/cbor/cbor.h"

// Anything unexpected fails the cursor, after which every loop ends.
typedef struct {
    cursor in;
    bool is_cbor;
    stream_put *put;
} scanner;

// An object or an array that is being read.
typedef struct {
    cbor_head head;
    uint8_t closing;
    bool has_begun;
} container;

typedef struct {
    bool has_data;
    slice key;
    slice explicit_hash;
} record_members;

static void require(scanner *s, bool holds) {
    if (UNLIKELY(!holds))
        cursor_fail(&s->in);
}

static bool is_space(uint8_t c) {
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

static inline void skip_spaces(scanner *s) {
    while (s->in.rest.len > 0 && is_space(s->in.rest.ptr[0]))
        cursor_byte(&s->in);
}

static inline bool take_mark(scanner *s, uint8_t mark) {
    skip_spaces(s);
    if (s->in.rest.len == 0 || s->in.rest.ptr[0] != mark)
        return false;
    cursor_byte(&s->in);
    return true;
}

static inline container enter(scanner *s, cbor_major major) {
    container entered = {.closing = major == CBOR_MAJOR_MAP ? '}' : ']'};
    if (s->is_cbor) {
        entered.head = cbor_read_head(&s->in);
        require(s, entered.head.major == major);
    } else {
        require(s, take_mark(s, major == CBOR_MAJOR_MAP ? '{' : '['));
    }
    return entered;
}

static inline bool has_more(scanner *s, container *inside) {
    if (s->is_cbor)
        return cbor_has_more(&s->in, &inside->head);
    if (take_mark(s, inside->closing))
        return false;
    if (inside->has_begun)
        require(s, take_mark(s, ','));
    inside->has_begun = true;
    return !s->in.failed;
}

// In JSON, up to the next quote: the caller's own check of the contents refuses any backslash.
static inline slice read_string(scanner *s, cbor_major major) {
    if (s->is_cbor) {
        cbor_head head = cbor_read_head(&s->in);
        require(s, head.major == major && head.minor != CBOR_INDEFINITE);
        return cursor_bytes(&s->in, head.value);
    }
    require(s, take_mark(s, '"'));
    slice contents = cursor_bytes(&s->in, slice_find_byte(s->in.rest, '"'));
    cursor_byte(&s->in);
    return contents;
}

static slice read_name(scanner *s) {
    slice name = read_string(s, CBOR_MAJOR_TEXT);
    require(s, s->is_cbor || take_mark(s, ':'));
    return name;
}

// Sets a member that has not been seen yet to a string that stands for itself.
static void read_text(scanner *s, slice *member) {
    require(s, !member->ptr);
    slice text = *member = read_string(s, CBOR_MAJOR_TEXT);
    uint8_t all_bits = 0;
    bool is_plain = true;
    for (size_t i = 0; i < text.len; i++) {
        all_bits |= text.ptr[i];
        is_plain &= text.ptr[i] >= ' ' && text.ptr[i] != '\\';
    }
    require(s, is_plain && text.len > 0 && (all_bits < 0x80 || utf8_is_valid(text)));
}

static void read_data(scanner *s, record_members *record) {
    require(s, !record->has_data && s->put->entries.len < PUT_MAX_RECORDS);
    slice sent = read_string(s, CBOR_MAJOR_BYTES);
    if (s->in.failed)
        return;
    record->has_data = true;
    buffer *data = put_begin_record(s->put);
    if (s->is_cbor)
        buffer_append(data, sent);
    else
        require(s, base64_decode(data, sent));
}

static void read_record_member(scanner *s, slice name, record_members *record) {
    if (slice_equal(name, SLICE("Data")))
        read_data(s, record);
    else if (slice_equal(name, SLICE("PartitionKey")))
        read_text(s, &record->key);
    else if (slice_equal(name, SLICE("ExplicitHashKey")))
        read_text(s, &record->explicit_hash);
    else
        cursor_fail(&s->in);
}

static void finish_record(scanner *s, const record_members *record) {
    require(s, record->has_data && (record->key.len <= PARTITION_KEY_MAX_CHARACTERS ||
                                    utf8_length(record->key) <= PARTITION_KEY_MAX_CHARACTERS));
    uint128 hash;
    if (record->explicit_hash.ptr)
        require(s, hash_key_parse(record->explicit_hash, &hash));
    if (!s->in.failed)
        put_end_record(s->put, record->key, record->explicit_hash.ptr ? &hash : NULL);
}

static void read_records(scanner *s) {
    require(s, s->put->entries.len == 0);
    for (container list = enter(s, CBOR_MAJOR_ARRAY); has_more(s, &list);) {
        record_members record = {0};
        for (container members = enter(s, CBOR_MAJOR_MAP); has_more(s, &members);)
            read_record_member(s, read_name(s), &record);
        finish_record(s, &record);
    }
    require(s, s->put->entries.len > 0);
}

bool put_scan(slice body, bool is_cbor, stream_put *put, put_target *target) {
    scanner s = {.in = cursor_over(body), .is_cbor = is_cbor, .put = put};
    put_reserve(put, body.len);
    record_members single = {0};
    for (container members = enter(&s, CBOR_MAJOR_MAP); has_more(&s, &members);) {
        slice name = read_name(&s);
        if (slice_equal(name, SLICE("StreamName")))
            read_text(&s, &target->name);
        else if (slice_equal(name, SLICE("StreamARN")))
            read_text(&s, &target->arn);
        else if (put->is_single)
            read_record_member(&s, name, &single);
        else if (slice_equal(name, SLICE("Records")))
            read_records(&s);
        else
            cursor_fail(&s.in);
    }
    if (put->is_single)
        finish_record(&s, &single);
    if (!is_cbor)
        skip_spaces(&s);
    return !s.in.failed && s.in.rest.len == 0 && put->entries.len > 0;
}
