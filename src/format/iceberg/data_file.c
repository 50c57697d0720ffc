#include "format/iceberg/data_file.h"

#include "format/avro/encoding.h"

data_file data_file_blank(void) {
    return (data_file){
        .sort_order_id = NOT_GIVEN,
        .first_row_id = NOT_GIVEN,
        .content_offset = NOT_GIVEN,
        .content_size_bytes = NOT_GIVEN,
    };
}

bool data_file_has_format(const data_file *f, const char *format) {
    return slice_equal_folded(slice_text(f->format), slice_text(format));
}

bool data_file_is_vector(const data_file *f) {
    return f->content == CONTENT_POSITION_DELETES && data_file_has_format(f, "PUFFIN");
}

bool data_file_bound(const data_file *f, metric_kind kind, int32_t field_id, slice *out) {
    cursor pairs = cursor_over(f->metrics[kind].pairs);
    while (pairs.rest.len) {
        int64_t id = cursor_zigzag(&pairs);
        *out = cursor_bytes(&pairs, (uint64_t)cursor_zigzag(&pairs));
        if (id == field_id)
            return true;
    }
    return false;
}

int64_t data_file_count(const data_file *f, metric_kind kind, int32_t field_id) {
    cursor pairs = cursor_over(f->metrics[kind].pairs);
    while (pairs.rest.len) {
        int64_t id = cursor_zigzag(&pairs);
        int64_t count = cursor_zigzag(&pairs);
        if (id == field_id && !pairs.failed)
            return count;
    }
    return NOT_GIVEN;
}

void metrics_add_count(metrics_builder *b, metric_kind kind, int32_t field_id, int64_t count) {
    avro_write_long(&b->pairs[kind], field_id);
    avro_write_long(&b->pairs[kind], count);
    b->counts[kind]++;
}

void metrics_add_bound(metrics_builder *b, metric_kind kind, int32_t field_id, slice bound) {
    avro_write_long(&b->pairs[kind], field_id);
    avro_write_bytes(&b->pairs[kind], bound);
    b->counts[kind]++;
}

void metrics_finish(metrics_builder *b, arena *mem, data_file *into) {
    for (metric_kind kind = 0; kind < METRIC_KIND_COUNT; kind++) {
        if (b->counts[kind])
            into->metrics[kind] =
                (metric_map){b->counts[kind], arena_copy(mem, buffer_view(&b->pairs[kind]))};
        buffer_release(&b->pairs[kind]);
        b->counts[kind] = 0;
    }
}
