#include "table/loader.h"

#include "base/digest.h"
#include "base/memory.h"
#include "format/json/chunk_split.h"
#include "format/json/framing.h"
#include "format/json/infer.h"
#include "table/first_batch.h"
#include "table/load_progress.h"

#define FORMAT_VERSION_PROPERTY "format-version"

struct loader {
    loader_options options;
    arena mem;
    load_report report;

    loaded_table table; // Its metadata is null while it does not exist.
    arena table_mem;
    ingest *last_ingest; // Holds the table instead, after a commit.
    bool is_table_new;

    chunk_spool rows;
    bool has_rows;
    int64_t snapshot_id; // The same for every try at committing these rows.
    bool is_in_doubt;
    json_chunk chunk; // The one being read back.
    const char *source;
    uint64_t bad_row_count; // In this pass.

    const char *progress_property; // Null without a load id.
    load_progress committed;
    load_progress seen;      // Skipped, committed or held.
    size_t bytes_seen_early; // Of what is still to be added.
};

// The table

static status check_table(loader *l, error *err) {
    const loader_options *options = &l->options;
    const table_metadata *m = l->table.metadata;
    if (options->partitioning.len > 0 &&
        !partition_terms_match(&options->partitioning, m->spec, m->schema))
        return fail(err, ST_INVALID,
                    "%s.%s exists, and is not partitioned as asked; give no partitioning to use "
                    "the table's own",
                    options->name.namespace_name, options->name.name);
    const char *version = doc_text(options->properties, FORMAT_VERSION_PROPERTY);
    if (version && !text_equal(version, arena_format(&l->mem, "%d", m->format_version)))
        return fail(err, ST_INVALID, "%s.%s has the format version %d, which a write cannot change",
                    options->name.namespace_name, options->name.name, m->format_version);
    // A load that made the table may have been stopped before its first commit.
    l->is_table_new |= m->last_sequence_number == 0 && !m->current_snapshot &&
                       metadata_property(m, INFERRED_FIELDS_PROPERTY);
    return OK;
}

static status find_table(loader *l, error *err) {
    const loader_options *options = &l->options;
    status result =
        client_load_table(options->catalog, options->name, &l->table_mem, &l->table, err);
    if (result.code == ST_NOT_FOUND && options->create == CREATE_OFF)
        return fail_as(err, ST_NOT_FOUND, "NoSuchTable",
                       "the table %s.%s does not exist, and create is off",
                       options->name.namespace_name, options->name.name);
    if (result.code == ST_NOT_FOUND)
        return OK;
    TRY(result);
    if (l->progress_property)
        TRY(load_progress_read(l->table.metadata, l->progress_property, &l->committed, err));
    l->is_table_new = l->committed.made_table;
    return check_table(l, err);
}

static status make_table(loader *l, error *err) {
    TRY(table_make_for(&l->options, &l->rows, &l->table_mem, &l->table, &l->report.made_table,
                       err));
    l->is_table_new = true; // Even if another load has just won the race to make it.
    return check_table(l, err);
}

status loader_open(const loader_options *options, loader **out, error *err) {
    SCOPED(loader_close) loader *l = NEW(loader);
    l->options = *options;
    l->rows.rt = options->rt;
    l->snapshot_id = snapshot_id_new();
    l->report.dropped_keys = doc_keep(&l->mem, json_object());
    if (options->load_id)
        TRY(load_property_name(options->load_id, &l->mem, &l->progress_property, err));
    TRY(find_table(l, err));
    *out = l;
    l = NULL;
    return OK;
}

// Input

static void see(loader *l, slice text) {
    if (!l->progress_property)
        return;
    l->seen.input_bytes += text.len;
    l->seen.checksum = crc32c_add(l->seen.checksum, text);
}

static status other_input(const loader *l, error *err) {
    return fail(err, ST_INVALID,
                "the input does not start with what the load %s has already committed; give the "
                "same input, or another load id",
                l->options.load_id);
}

status loader_skip_committed(loader *l, json_chunk *chunk, error *err) {
    if (l->seen.input_bytes >= l->committed.input_bytes)
        return OK;
    uint64_t left = l->committed.input_bytes - l->seen.input_bytes;
    see(l, slice_take(buffer_view(&chunk->text), left));
    l->report.skipped_bytes = l->seen.input_bytes;
    if (left <= chunk->text.len && l->seen.checksum != l->committed.checksum)
        return other_input(l, err);
    if (left >= chunk->text.len) {
        chunk->text.len = 0;
        chunk->starts_inside = chunk->ends_inside;
        return OK;
    }
    // The split follows a row, so it may differ from the earlier run's by some white space.
    json_chunk_split(chunk, SIZE_MAX, left, &l->chunk);
    see(l, slice_drop(buffer_view(&l->chunk.text), left));
    l->bytes_seen_early = left - MIN(left, l->chunk.text.len);
    return OK;
}

static bool holds_row(const json_chunk *chunk) {
    framing f = framing_of_chunk(chunk);
    return chunk->broken || framing_next(&f);
}

status loader_add(loader *l, const char *source, const json_chunk *chunk, error *err) {
    if (l->is_in_doubt)
        return fail(err, ST_UNKNOWN_OUTCOME,
                    "the last commit got no answer; commit again before adding rows");
    if (json_chunk_is_empty(chunk))
        return OK;
    TRY(chunk_spool_add(&l->rows, source, chunk, err));
    l->has_rows = l->has_rows || holds_row(chunk);
    size_t seen_already = MIN(l->bytes_seen_early, chunk->text.len);
    l->bytes_seen_early -= seen_already;
    see(l, slice_drop(buffer_view(&chunk->text), seen_already));
    return OK;
}

loader_holding loader_held(const loader *l) {
    return (loader_holding){chunk_spool_size(&l->rows), l->has_rows};
}

void loader_take_back(loader *l, loader_holding before) {
    chunk_spool_truncate(&l->rows, before.spooled_bytes);
    l->has_rows = before.has_rows;
}

void loader_discard(loader *l) {
    chunk_spool_clear(&l->rows);
    l->has_rows = false;
    l->is_in_doubt = false;
    l->snapshot_id = snapshot_id_new();
}

// Committing

static void note_bad_row(void *context, const rejection *bad) {
    loader *l = context;
    const bad_row_handler *handler = &l->options.bad_rows;
    l->bad_row_count++;
    handler->add(handler->context, l->source, bad);
}

static status feed(loader *l, ingest *in, error *err) {
    const bad_row_handler *handler = &l->options.bad_rows;
    l->bad_row_count = 0;
    TRY(handler->forget(handler->context, err));
    for (uint64_t offset = 0; offset < chunk_spool_size(&l->rows) && !ingest_has_enough(in);) {
        TRY(chunk_spool_read(&l->rows, &offset, &l->source, &l->chunk, err));
        ingest_add_chunk(in, &l->chunk);
        if (l->bad_row_count > 0 && handler->are_fatal && ingest_is_writing(in))
            break;
    }
    if (!ingest_is_writing(in))
        return OK;
    TRY(handler->confirm(handler->context, err));
    if (l->options.replaces && ingest_row_count(in) == l->bad_row_count)
        return fail(err, ST_INVALID, "there is no good row to replace the table's rows with");
    return OK;
}

static status check_progress(void *context, const table_metadata *current, error *err) {
    const loader *l = context;
    load_progress stored;
    TRY(load_progress_read(current, l->progress_property, &stored, err));
    if (stored.input_bytes != l->committed.input_bytes)
        return fail(err, ST_CONFLICT, "another run of the load %s has committed meanwhile",
                    l->options.load_id);
    return OK;
}

// With no load id only its snapshot tells that an unanswered commit took effect, and snapshots
// expire.
static status check_none_expired(void *context, const table_metadata *current, error *err) {
    const loader *l = context;
    int64_t known = l->table.metadata->last_sequence_number;
    int64_t later_count = 0;
    VEC_EACH (s, &current->snapshots)
        later_count += s->sequence_number > known;
    if (later_count < current->last_sequence_number - known)
        return fail(err, ST_UNKNOWN_OUTCOME,
                    "the last commit got no answer, and the snapshot that would tell has expired");
    return OK;
}

static commit_request make_request(loader *l, arena *mem) {
    const json_t *given = l->report.commit_count == 0 ? l->options.properties : NULL;
    json_t *properties = doc_keep(mem, json_deep_copy(given) ?: json_object());
    json_object_del(properties, FORMAT_VERSION_PROPERTY);
    if (!l->progress_property)
        return (commit_request){.properties = properties,
                                .precondition = l->is_in_doubt ? check_none_expired : NULL,
                                .context = l};
    l->seen.after_sequence = l->table.metadata->last_sequence_number;
    l->seen.made_table = l->is_table_new;
    json_t *mark = doc_keep(mem, json_object());
    doc_set_text(mark, l->progress_property, load_progress_text(&l->seen, mem));
    json_object_update(properties, mark);
    return (commit_request){
        .properties = properties, .summary = mark, .precondition = check_progress, .context = l};
}

static void add_texts(text_vec *to, const text_vec *from, arena *mem) {
    VEC_EACH (text, from)
        VEC_PUSH_IN(mem, to, arena_copy_text(mem, *text));
}

static void add_to_report(load_report *report, const ingest_outcome *outcome, arena *mem) {
    report->commit_count++;
    report->good_rows += outcome->good_rows;
    report->bad_rows += outcome->bad_rows;
    add_texts(&report->added_columns, &outcome->added_columns, mem);
    add_texts(&report->widened_columns, &outcome->widened_columns, mem);
    const char *path;
    json_t *count;
    json_object_foreach (outcome->unknown_keys, path, count) {
        bool has_room = json_object_size(report->dropped_keys) < UNKNOWN_KEYS_MAX_NAMES;
        const char *name = has_room || doc_get(report->dropped_keys, path) ? path : "";
        doc_set_int(report->dropped_keys, name,
                    doc_int(report->dropped_keys, name, 0) + json_integer_value(count));
    }
}

static bool is_evolving(const loader_options *options, bool is_table_new) {
    if (options->create == CREATE_TABLE)
        return is_table_new && !options->declared;
    return options->create == CREATE_UPDATE;
}

static status commit_rows(loader *l, error *err) {
    const loader_options *options = &l->options;
    ingest_options how = {
        .rt = options->rt,
        .catalog = options->catalog,
        .name = options->name,
        .table = &l->table,
        .replaces = options->replaces,
        .declared = options->declared,
        .evolving = is_evolving(options, l->is_table_new),
        .reject = note_bad_row,
        .context = l,
    };
    SCOPED(arena_release) arena mem = {0};
    SCOPED(ingest_close) ingest *in = NULL;
    TRY(ingest_open(&how, &in, err));
    commit_request request = make_request(l, &mem);
    request.snapshot_id = l->snapshot_id;
    ingest_outcome outcome;
    do {
        TRY(feed(l, in, err));
        TRY(ingest_commit(in, &request, &outcome, err));
    } while (!outcome.is_committed);

    add_to_report(&l->report, &outcome, &l->mem);
    l->report.is_evolving = how.evolving;
    ingest_close(&l->last_ingest);
    l->table = outcome.table;
    l->last_ingest = in;
    in = NULL;
    return OK;
}

status loader_commit(loader *l, error *err) {
    if (l->seen.input_bytes < l->committed.input_bytes)
        return other_input(l, err);
    bool has_replaced = l->committed.input_bytes > 0;
    if (l->options.replaces && has_replaced && l->has_rows)
        return fail(err, ST_INVALID, "the load %s has already replaced the table, with less input",
                    l->options.load_id);
    if (l->options.replaces && !has_replaced && !l->has_rows)
        return fail(err, ST_INVALID, "there is no row to replace the table's rows with");
    if (!l->has_rows)
        return OK;
    if (!l->table.metadata)
        TRY(make_table(l, err));
    status result = commit_rows(l, err);
    l->is_in_doubt |= result.code == ST_UNKNOWN_OUTCOME;
    if (failed(result))
        return l->is_in_doubt ? (status){ST_UNKNOWN_OUTCOME} : result;
    l->committed = l->seen;
    l->options.replaces = false;
    loader_discard(l);
    return OK;
}

void loader_set_bad_rows_fatal(loader *l, bool are_fatal) {
    l->options.bad_rows.are_fatal = are_fatal;
}

const load_report *loader_report(const loader *l) {
    return &l->report;
}

void loader_close(loader **l) {
    loader *closing = *l;
    if (!closing)
        return;
    chunk_spool_clear(&closing->rows);
    buffer_release(&closing->chunk.text);
    ingest_close(&closing->last_ingest);
    arena_release(&closing->table_mem);
    arena_release(&closing->mem);
    memory_free(closing);
    *l = NULL;
}
