// The local record log, on a disk that fails, fills up and loses power.
#include "store/log/local.h"

#include "base/memory.h"
#include "store/log/segment.h"
#include "support/check.h"
#include "support/faulty_disk.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { LOG_ID = 7, SHARDS = 3, RECORDS_PER_BATCH = 3, SCRIPT_BATCHES = 8 };

typedef struct {
    arena mem;
    faulty_disk disk;
    runtime rt;
    _Atomic int64_t clock_offset_ms;
    const char *folder;
    log_store *store;
    record_log *log;
} bench;

typedef struct {
    log_append append;
    mutex lock;
    condition completed;
    bool is_complete;
    status result;
} pending;

static void bench_open(bench *b, uint64_t segment_bytes) {
    error err;
    faulty_disk_init(&b->disk);
    runtime_init(&b->rt, DEFAULT_MEMORY_BYTES);
    b->rt.fs = &b->disk.base;
    b->rt.log.threshold = LEVEL_SILENT;
    b->rt.clock.offset_ms = &b->clock_offset_ms;
    // Mid-hour, so that no segment is closed for its age in the course of a test.
    b->clock_offset_ms = HOUR_MS / 2 - system_time_ms() % HOUR_MS;
    b->folder = temporary_folder(&b->mem);
    local_log_options options = {b->folder, segment_bytes, .reserve_bytes = MIB};
    assert_ok(local_logs_open(&b->rt, &options, &b->store, &err));
    assert_ok(record_log_open(b->store, LOG_ID, &b->log, &err));
}

static void bench_close(bench *b) {
    record_log_close(&b->log);
    log_store_close(&b->store);
    arena_release(&b->disk.mem);
    arena_release(&b->mem);
}

static status reopen(bench *b, error *err) {
    record_log_close(&b->log);
    return record_log_open(b->store, LOG_ID, &b->log, err);
}

static text_vec segment_paths(bench *b) {
    error err;
    const char *folder = arena_format(&b->mem, "%s/%d", b->folder, LOG_ID);
    text_vec names = {0};
    assert_ok(fs_list(&system_filesystem, folder, &b->mem, &names, &err));
    VEC_EACH (name, &names)
        *name = arena_format(&b->mem, "%s/%s", folder, *name);
    return names;
}

static void complete(void *context, status result, const error *err) {
    (void)err;
    pending *p = context;
    LOCK_SCOPE(&p->lock);
    p->result = result;
    p->is_complete = true;
    condition_signal(&p->completed);
}

// A record's key is its number, and its data is `data_bytes` copies of that number's low byte.
static void start_batch(bench *b, int number, size_t data_bytes, pending *p) {
    log_batch *batch = &p->append.batch;
    for (int record = number * RECORDS_PER_BATCH; batch->count < RECORDS_PER_BATCH; record++) {
        char key[16];
        snprintf(key, sizeof key, "%d", record);
        size_t offset = log_batch_begin(batch);
        memset(buffer_extend(&batch->bytes, data_bytes), record, data_bytes);
        log_batch_end(batch, offset, slice_text(key));
        log_batch_set_shard(batch, offset, (uint32_t)record % SHARDS);
    }
    p->append.done = complete;
    p->append.context = p;
    record_log_append(b->log, &p->append);
}

static status await(pending *p) {
    LOCK_SCOPE(&p->lock);
    while (!p->is_complete)
        condition_wait(&p->completed, &p->lock);
    buffer_release(&p->append.batch.bytes);
    return p->result;
}

static status put_batch(bench *b, int number, size_t data_bytes) {
    pending p = {0};
    start_batch(b, number, data_bytes, &p);
    return await(&p);
}

static void put_batches(bench *b, int first, int count, size_t data_bytes) {
    for (int number = first; number < first + count; number++)
        assert_true(succeeded(put_batch(b, number, data_bytes)));
}

typedef VEC(int) numbers;

static const log_query everything = {LOG_ALL_SHARDS, LOG_NO_END, .max_records = 4,
                                     .max_bytes = MIB};

// Reads to the end or to a fault, and checks that the records are whole and in order.
static status read_numbers(bench *b, log_cursor at, log_query query, numbers *out, error *err) {
    SCOPED(log_run_release) log_run run = {0};
    *out = (numbers){0};
    uint64_t last_position = 0;
    do {
        TRY(record_log_read(b->log, &at, &query, &run, err));
        VEC_EACH (record, &run.records) {
            int64_t number;
            assert_true(slice_to_i64(record->key, &number));
            assert_int_equal(record->shard, number % SHARDS);
            assert_int_equal(record->data.ptr[record->data.len - 1], (uint8_t)number);
            assert_true(record->position > last_position);
            assert_true(out->len == 0 || number > out->items[out->len - 1]);
            last_position = record->position;
            VEC_PUSH_IN(&b->mem, out, (int)number);
        }
    } while (run.records.len > 0);
    return OK;
}

static size_t count_records(bench *b) {
    error err;
    numbers found;
    log_cursor start = {.position = record_log_extent(b->log).start};
    assert_ok(read_numbers(b, start, everything, &found, &err));
    return found.len;
}

static void reads_by_shard_across_segments(void **state) {
    (void)state;
    SCOPED(bench_close) bench b = {0};
    bench_open(&b, 1000);
    error err;
    put_batches(&b, 0, 10, 100);
    log_cursor middle = record_log_extent(b.log).end;
    put_batches(&b, 10, 10, 10000);
    assert_true(segment_paths(&b).len > 10);
    assert_ok(reopen(&b, &err));
    assert_int_equal(count_records(&b), 60);

    numbers found;
    log_query one_shard = everything;
    one_shard.shard = 1;
    assert_ok(read_numbers(&b, middle, one_shard, &found, &err));
    assert_int_equal(found.len, 10);
    assert_int_equal(found.items[0], 31);
    one_shard.end = middle.position;
    assert_ok(read_numbers(&b, (log_cursor){0}, one_shard, &found, &err));
    assert_int_equal(found.len, 10);
    assert_int_equal(found.items[9], 28);

    for (middle.hint = 0; middle.hint < 1200; middle.hint++) {
        assert_ok(read_numbers(&b, middle, everything, &found, &err));
        assert_int_equal(found.len, 30);
    }
}

static void waiting_appends_share_a_sync(void **state) {
    (void)state;
    SCOPED(bench_close) bench b = {0};
    bench_open(&b, MIB);
    put_batches(&b, 0, 1, 10);
    pending puts[50] = {0};
    mutex_lock(&b.disk.sync_gate);
    b.disk.syncs = 0;
    log_cursor end = record_log_extent(b.log).end;
    for (int i = 0; i < 50; i++)
        start_batch(&b, i + 1, 10, &puts[i]);
    sleep_ms(20);
    assert_int_equal(record_log_extent(b.log).end.position, end.position);
    mutex_unlock(&b.disk.sync_gate);
    for (int i = 0; i < 50; i++)
        assert_true(succeeded(await(&puts[i])));
    assert_in_range(b.disk.syncs, 1, 2);
    assert_int_equal(count_records(&b), 153);
}

typedef struct {
    status results[SCRIPT_BATCHES];
    bool met_the_fault;
} script_outcome;

static script_outcome run_script(bench *b, int failing_call, int fault, bool stays_down) {
    b->disk.calls = 0;
    b->disk.failing_call = failing_call;
    b->disk.fault = fault;
    b->disk.stays_down = stays_down;
    script_outcome outcome;
    for (int i = 0; i < SCRIPT_BATCHES; i++)
        outcome.results[i] = put_batch(b, i, 50);
    outcome.met_the_fault = b->disk.calls >= failing_call;
    b->disk.failing_call = 0;
    return outcome;
}

// Whether what was acknowledged is there, and what was refused for lack of space is not.
static bool keeps_promises(bench *b, const script_outcome *outcome) {
    error err;
    numbers found;
    if (failed(read_numbers(b, (log_cursor){0}, everything, &found, &err)))
        return false;
    int counts[SCRIPT_BATCHES] = {0};
    VEC_EACH (number, &found)
        counts[*number / RECORDS_PER_BATCH]++;
    for (int i = 0; i < SCRIPT_BATCHES; i++) {
        bool may_be_whole = outcome->results[i].code != ST_NO_SPACE;
        bool may_be_absent = failed(outcome->results[i]);
        if (!(counts[i] == RECORDS_PER_BATCH && may_be_whole) && !(counts[i] == 0 && may_be_absent))
            return false;
    }
    return true;
}

static void survives_a_power_cut_at_every_call(void **state) {
    (void)state;
    error err;
    bool met_the_fault = true;
    for (int call = 1; met_the_fault; call++) {
        for (unsigned seed = 0; seed < 6; seed++) {
            SCOPED(bench_close) bench b = {0};
            bench_open(&b, 600);
            script_outcome outcome = run_script(&b, call, EIO, true);
            met_the_fault = outcome.met_the_fault;
            faulty_disk_cut_power(&b.disk, seed * 1000 + (unsigned)call);
            assert_ok(reopen(&b, &err));
            assert_true(keeps_promises(&b, &outcome));
            size_t before = count_records(&b);
            put_batches(&b, SCRIPT_BATCHES, 1, 50);
            assert_int_equal(count_records(&b), before + RECORDS_PER_BATCH);
        }
    }
}

static void the_power_cut_catches_a_missing_sync(void **state) {
    (void)state;
    SCOPED(bench_close) bench b = {0};
    bench_open(&b, MIB);
    error err;
    b.disk.skips_syncs = true;
    script_outcome outcome = run_script(&b, 0, 0, false);
    faulty_disk_cut_power(&b.disk, 1);
    assert_true(failed(reopen(&b, &err)) || !keeps_promises(&b, &outcome));
}

static void heals_after_one_fault_at_every_call(void **state) {
    (void)state;
    error err;
    bool met_the_fault = true;
    for (int call = 1; met_the_fault; call++) {
        for (int fault = 0; fault < 2; fault++) {
            SCOPED(bench_close) bench b = {0};
            bench_open(&b, 600);
            script_outcome outcome = run_script(&b, call, fault ? EIO : ENOSPC, false);
            met_the_fault = outcome.met_the_fault;
            int failures = 0;
            for (int i = 0; i < SCRIPT_BATCHES; i++)
                failures += failed(outcome.results[i]);
            assert_in_range(failures, 0, 1);
            assert_true(keeps_promises(&b, &outcome));
            faulty_disk_cut_power(&b.disk, (unsigned)call);
            assert_ok(reopen(&b, &err));
            assert_true(keeps_promises(&b, &outcome));
        }
    }
}

static void a_failed_sync_retires_its_file(void **state) {
    (void)state;
    SCOPED(bench_close) bench b = {0};
    bench_open(&b, MIB);
    put_batches(&b, 0, 1, 50);
    b.disk.failing_call = b.disk.calls + 3; // Open, write, sync.
    b.disk.fault = EIO;
    assert_int_equal(put_batch(&b, 1, 50).code, ST_IO);
    put_batches(&b, 2, 1, 50);
    assert_int_equal(segment_paths(&b).len, 2);
    assert_int_equal(count_records(&b), 6);
}

static void a_full_disk_refuses_appends_until_there_is_room(void **state) {
    (void)state;
    SCOPED(bench_close) bench b = {0};
    bench_open(&b, MIB);
    put_batches(&b, 0, 1, 50);
    b.disk.free_bytes = MIB - 1;
    assert_int_equal(put_batch(&b, 1, 50).code, ST_NO_SPACE);
    assert_int_equal(count_records(&b), 3);
    b.disk.free_bytes = MIB;
    put_batches(&b, 1, 1, 50);
    assert_int_equal(count_records(&b), 6);
}

static void flip_bit(const char *path, uint64_t offset) {
    error err;
    SCOPED(buffer_release) buffer bytes = {0};
    assert_ok(fs_read_file(&system_filesystem, path, MIB, &bytes, &err));
    overwrite_bytes(path, offset, 1, bytes.ptr[offset] ^ 4);
}

static void damage_to_any_synced_byte_is_reported(void **state) {
    (void)state;
    enum { BATCH_BYTES = BATCH_HEADER_BYTES + RECORDS_PER_BATCH * (LOG_RECORD_HEADER_BYTES + 6) };
    for (size_t offset = 0; offset < SEGMENT_HEADER_BYTES + 3 * BATCH_BYTES; offset++) {
        SCOPED(bench_close) bench b = {0};
        bench_open(&b, MIB);
        error err;
        put_batches(&b, 0, 3, 5);
        const char *path = segment_paths(&b).items[0];
        flip_bit(path, offset);

        numbers found;
        status result = reopen(&b, &err);
        if (succeeded(result))
            result = read_numbers(&b, (log_cursor){0}, everything, &found, &err);
        size_t place = offset < SEGMENT_HEADER_BYTES
                           ? 0
                           : offset - (offset - SEGMENT_HEADER_BYTES) % BATCH_BYTES;
        assert_fails(result, ST_CORRUPT, arena_format(&b.mem, "%s at offset %zu:", path, place));
    }
}

static void a_missing_segment_is_damage(void **state) {
    (void)state;
    SCOPED(bench_close) bench b = {0};
    bench_open(&b, 100);
    error err;
    put_batches(&b, 0, 3, 50);
    unlink(segment_paths(&b).items[1]);
    assert_ok(reopen(&b, &err));
    numbers found;
    assert_fails(read_numbers(&b, (log_cursor){0}, everything, &found, &err), ST_CORRUPT,
                 "missing");
    assert_int_equal(found.len, RECORDS_PER_BATCH);
}

static void opening_reads_little_however_large_the_log(void **state) {
    (void)state;
    SCOPED(bench_close) bench b = {0};
    bench_open(&b, 4 * MIB);
    error err;
    put_batches(&b, 0, 30, 200 * KIB);
    b.disk.bytes_read = 0;
    assert_ok(reopen(&b, &err));
    assert_in_range(b.disk.bytes_read, 1, 128 * KIB);
}

static void trimming_frees_segments_and_keeps_the_end(void **state) {
    (void)state;
    SCOPED(bench_close) bench b = {0};
    bench_open(&b, MIB);
    error err;
    put_batches(&b, 0, 2, 50);
    uint64_t first_end = record_log_extent(b.log).end.position;
    b.clock_offset_ms += 2 * HOUR_MS;
    put_batches(&b, 2, 1, 50);
    uint64_t end = record_log_extent(b.log).end.position;

    assert_ok(record_log_trim(b.log, first_end - 1, &err));
    assert_int_equal(count_records(&b), 9);
    assert_ok(record_log_trim(b.log, first_end, &err));
    assert_int_equal(count_records(&b), 3);
    numbers found;
    assert_fails(read_numbers(&b, (log_cursor){0}, everything, &found, &err), ST_CONFLICT, "");
    assert_true(error_is(&err, "PositionTrimmed"));

    assert_ok(record_log_trim(b.log, LOG_NO_END, &err));
    assert_ok(reopen(&b, &err));
    assert_int_equal(count_records(&b), 0);
    b.clock_offset_ms -= DAY_MS;
    put_batches(&b, 3, 1, 50);
    assert_int_equal(record_log_extent(b.log).end.position, end + RECORDS_PER_BATCH);
}

static void a_restored_log_reuses_no_position(void **state) {
    (void)state;
    SCOPED(bench_close) bench b = {0};
    bench_open(&b, MIB);
    error err;
    put_batches(&b, 0, 1, 50);
    const char *path = segment_paths(&b).items[0];
    SCOPED(buffer_release) buffer backup = {0};
    assert_ok(fs_read_file(&system_filesystem, path, MIB, &backup, &err));
    put_batches(&b, 1, 1, 50);
    log_cursor lost = record_log_extent(b.log).end;
    assert_ok(fs_write_file(&system_filesystem, path, buffer_view(&backup), &err));
    assert_ok(reopen(&b, &err));

    log_query exact = everything;
    exact.is_exact = true;
    numbers found;
    assert_fails(read_numbers(&b, lost, exact, &found, &err), ST_CONFLICT, "beyond");
    b.clock_offset_ms += SECOND_MS;
    put_batches(&b, 2, 1, 50);
    assert_fails(read_numbers(&b, lost, exact, &found, &err), ST_CONFLICT, "beyond");
    assert_ok(read_numbers(&b, lost, everything, &found, &err));
    assert_int_equal(found.len, RECORDS_PER_BATCH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_by_shard_across_segments),
        cmocka_unit_test(waiting_appends_share_a_sync),
        cmocka_unit_test(survives_a_power_cut_at_every_call),
        cmocka_unit_test(the_power_cut_catches_a_missing_sync),
        cmocka_unit_test(heals_after_one_fault_at_every_call),
        cmocka_unit_test(a_failed_sync_retires_its_file),
        cmocka_unit_test(a_full_disk_refuses_appends_until_there_is_room),
        cmocka_unit_test(damage_to_any_synced_byte_is_reported),
        cmocka_unit_test(a_missing_segment_is_damage),
        cmocka_unit_test(opening_reads_little_however_large_the_log),
        cmocka_unit_test(trimming_frees_segments_and_keeps_the_end),
        cmocka_unit_test(a_restored_log_reuses_no_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
