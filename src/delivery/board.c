#include "delivery/board.h"

#include "base/map.h"
#include "base/memory.h"
#include "delivery/channel_store.h"
#include "store/meta/peers.h"
#include "stream/source.h"

enum { ENTRY_VERSION = 1, MAX_UNKNOWN_KEYS = 100 };

// Either way, an entry is kept as a line of JSON.
struct board {
    const delivery_dependencies *uses;
    bool is_shared;
    mutex lock;
    map texts; // By channel id, unless the board is shared.
};

static const char *const migrations[] = {
    "CREATE TABLE channel_board ("
    "  channel_id TEXT PRIMARY KEY REFERENCES channels (id) ON DELETE CASCADE,"
    "  entry TEXT NOT NULL);",
    NULL,
};

static const char *encode(const board_entry *entry, arena *mem) {
    json_t *stored = doc_keep(mem, json_object());
    doc_set_int(stored, "version", ENTRY_VERSION);
    doc_set_text(stored, "paused", entry->pause_reason);
    if (entry->oldest_ms != SOURCE_LATEST)
        doc_set_int(stored, "oldest-ms", entry->oldest_ms);
    doc_set_int(stored, "committed-ms", entry->last_commit_ms);
    doc_set_int(stored, "rows", (int64_t)entry->delivered_rows);
    doc_set_int(stored, "dead-letters", (int64_t)entry->dead_letters);
    doc_set(stored, "unknown-keys", json_incref(entry->unknown_keys));
    doc_set_int(stored, "flushes-asked", entry->flushes.asked);
    doc_set_int(stored, "flushes-done", entry->flushes.done);
    doc_set_int(stored, "flushes-refused", entry->flushes.refused);
    return doc_dump(mem, stored);
}

static status decode(const char *text, arena *mem, board_entry *out, error *err) {
    json_t *stored;
    TRY(doc_parse(slice_text(text ?: "{}"), mem, &stored, err));
    if (doc_int(stored, "version", 0) > ENTRY_VERSION)
        return fail(err, ST_UNSUPPORTED, "the channel's progress is from a newer Calve");
    *out = (board_entry){
        .pause_reason = doc_text(stored, "paused"),
        .oldest_ms = doc_int(stored, "oldest-ms", SOURCE_LATEST),
        .last_commit_ms = doc_int(stored, "committed-ms", 0),
        .delivered_rows = (uint64_t)doc_int(stored, "rows", 0),
        .dead_letters = (uint64_t)doc_int(stored, "dead-letters", 0),
        .unknown_keys = doc_get(stored, "unknown-keys") ?: doc_keep(mem, json_object()),
        .flushes.asked = doc_int(stored, "flushes-asked", 0),
        .flushes.done = doc_int(stored, "flushes-done", 0),
        .flushes.refused = doc_int(stored, "flushes-refused", 0),
    };
    return OK;
}

static status decode_each(const map *texts, const channel *channels, size_t count, arena *mem,
                          board_entry *entries, error *err) {
    for (size_t i = 0; i < count; i++)
        TRY(decode(map_get(texts, slice_text(channels[i].id)), mem, &entries[i], err));
    return OK;
}

static status read_shared(board *b, const channel *channels, size_t count, arena *mem,
                          board_entry *entries, error *err) {
    SCOPED(arena_release) arena scratch = {0};
    meta_rows rows;
    meta_statement all = SQL("SELECT channel_id, entry FROM channel_board");
    meta_statement one =
        SQL("SELECT channel_id, entry FROM channel_board WHERE channel_id = $1", channels->id);
    TRY(meta_read(b->uses->meta, count == 1 ? one : all, &scratch, &rows, err));
    SCOPED(map_release) map texts = {0};
    VEC_EACH (row, &rows)
        map_put(&texts, slice_text(row_text(row, 0)), (void *)row_text(row, 1));
    return decode_each(&texts, channels, count, mem, entries, err);
}

status board_read(board *b, const channel *channels, size_t count, arena *mem, board_entry **out,
                  error *err) {
    *out = ARENA_ARRAY(mem, board_entry, count);
    if (b->is_shared && count > 0)
        return read_shared(b, channels, count, mem, *out, err);
    LOCK_SCOPE(&b->lock);
    return decode_each(&b->texts, channels, count, mem, *out, err);
}

static status rewrite(const char **text, board_change change, void *context, arena *mem,
                      error *err) {
    board_entry entry;
    TRY(decode(*text, mem, &entry, err));
    change(&entry, context);
    *text = encode(&entry, mem);
    return OK;
}

static status post_shared(board *b, const char *channel_id, board_change change, void *context,
                          error *err) {
    SCOPED(arena_release) arena mem = {0};
    SCOPED(meta_end) meta_txn *txn = NULL;
    TRY(meta_begin_rows(b->uses->meta, &txn, err));
    meta_rows rows;
    status locked =
        meta_query(txn,
                   SQL("INSERT INTO channel_board VALUES ($1, '{}') ON CONFLICT (channel_id)"
                       " DO UPDATE SET entry = channel_board.entry RETURNING entry",
                       channel_id),
                   &mem, &rows, err);
    if (locked.code == ST_IN_USE)
        return channel_not_found(b->uses->profile, channel_id, err);
    TRY(locked);
    const char *text = row_text(rows.items, 0);
    TRY(rewrite(&text, change, context, &mem, err));
    TRY(meta_run(txn,
                 SQL("UPDATE channel_board SET entry = $2 WHERE channel_id = $1", channel_id, text),
                 err));
    return meta_commit(txn, err);
}

status board_post(board *b, const char *channel_id, board_change change, void *context,
                  error *err) {
    if (b->is_shared)
        return post_shared(b, channel_id, change, context, err);
    SCOPED(arena_release) arena mem = {0};
    LOCK_SCOPE(&b->lock);
    const char *text = map_get(&b->texts, slice_text(channel_id));
    TRY(rewrite(&text, change, context, &mem, err));
    memory_free(map_put(&b->texts, slice_text(channel_id), memory_copy_text(text)));
    return OK;
}

void board_forget(board *b, const char *channel_id) {
    LOCK_SCOPE(&b->lock);
    memory_free(map_remove(&b->texts, slice_text(channel_id)));
}

static void add_unknown_keys(json_t *counts, json_t *found) {
    const char *path;
    json_t *count;
    json_object_foreach (found, path, count) {
        bool has_room = json_object_size(counts) < MAX_UNKNOWN_KEYS && strlen(path) <= KIB;
        const char *name = has_room || doc_get(counts, path) ? path : "";
        doc_set_int(counts, name, doc_int(counts, name, 0) + json_integer_value(count));
    }
}

void board_entry_add(board_entry *entry, const board_entry *more) {
    entry->last_commit_ms = more->last_commit_ms ?: entry->last_commit_ms;
    entry->delivered_rows += more->delivered_rows;
    entry->dead_letters += more->dead_letters;
    add_unknown_keys(entry->unknown_keys, more->unknown_keys);
}

status board_open(const delivery_dependencies *uses, board **out, error *err) {
    bool is_shared = peers_are_possible(uses->peers);
    if (is_shared)
        TRY(meta_migrate(uses->meta, "channel_board", migrations, err));
    *out = NEW(board);
    (*out)->uses = uses;
    (*out)->is_shared = is_shared;
    return OK;
}

void board_close(board **b) {
    if (!*b)
        return;
    MAP_EACH (entry, &(*b)->texts)
        memory_free(entry->value);
    map_release(&(*b)->texts);
    memory_release(b);
}
