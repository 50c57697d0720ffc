/* thrift.h: Thrift's compact protocol, in which Parquet writes its footer and page headers.
 *
 * Failure   Malformed input, or a field of another type than the one asked for, fails the cursor.
 */
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"

typedef enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
} thrift_type;

// Writes one struct. Start with {out}, add fields by ascending id, and call thrift_end.
typedef struct {
    buffer *out;
    int last_id;
} thrift_writer;

void thrift_put_bool(thrift_writer *t, int id, bool value);
void thrift_put_byte(thrift_writer *t, int id, uint8_t value);
void thrift_put_i32(thrift_writer *t, int id, int64_t value);
void thrift_put_i64(thrift_writer *t, int id, int64_t value);
void thrift_put_bytes(thrift_writer *t, int id, slice value);
thrift_writer thrift_put_struct(thrift_writer *t, int id); // End it before going on with `t`.
void thrift_put_empty_struct(thrift_writer *t, int id);
void thrift_end(thrift_writer *t);

// The items follow: structs, or the two kinds below.
void thrift_put_list(thrift_writer *t, int id, thrift_type item_type, size_t count);
void thrift_add_integer(buffer *out, int64_t value);
void thrift_add_bytes(buffer *out, slice value);

// Reads one struct: for (thrift_reader t = {in}; thrift_next(&t);) if (t.id == 1) ...
typedef struct {
    cursor *in;
    int id;
    thrift_type type;
    bool is_unread;
} thrift_reader;

bool thrift_next(thrift_reader *t); // Skips the last field if it was not read. False at the end.
bool thrift_bool(thrift_reader *t);
int32_t thrift_i32(thrift_reader *t); // Bytes and i16 too.
int64_t thrift_i64(thrift_reader *t);
slice thrift_bytes(thrift_reader *t);
thrift_reader thrift_struct(thrift_reader *t); // Read it to its end before going on with `t`.

// How many structs follow, each to be read to its end. Never more than there are bytes left.
size_t thrift_struct_list(thrift_reader *t);
