// Not every store has a conditional put. So a newcomer writes its marker and then lists the
// markers: of two that do so at once, at least one sees the other.
#include "store/object/backing_claim.h"

#include "base/random.h"
#include "store/object/backing_private.h"

#define MARKERS "deployments/"
#define MARKER_TEXT "calve store 1\n"

static const char *const migrations[] = {
    "CREATE TABLE store_claim (one BIGINT PRIMARY KEY, id TEXT NOT NULL, location TEXT);"
    "CREATE TABLE blobs (path TEXT PRIMARY KEY, state TEXT NOT NULL, due_ms BIGINT);"
    "CREATE INDEX blobs_by_due ON blobs (due_ms) WHERE due_ms IS NOT NULL;",
    NULL,
};

const meta_exclusions backing_metadata = {
    .tables = TEXTS("store_claim", "blobs"),
    .components = TEXTS("store"),
};

typedef struct {
    const char *marker;   // Its path.
    const char *location; // Null until the marker is known to stand alone.
} claim;

static status read_claim(meta_store *meta, arena *mem, claim *out, error *err) {
    *out = (claim){0};
    meta_rows rows;
    TRY(meta_read(meta, SQL("SELECT 1 FROM components WHERE name = 'store'"), mem, &rows, err));
    if (rows.len)
        TRY(meta_read(meta, SQL("SELECT id, location FROM store_claim"), mem, &rows, err));
    if (rows.len)
        *out = (claim){arena_format(mem, MARKERS "%s", row_text(rows.items, 0)),
                       row_text(rows.items, 1)};
    return OK;
}

status backing_claimed_location(meta_store *meta, arena *mem, const char **out, error *err) {
    claim ours;
    TRY(read_claim(meta, mem, &ours, err));
    *out = ours.location;
    return OK;
}

status backing_check_unclaimed(meta_store *meta, error *err) {
    SCOPED(arena_release) arena mem = {0};
    const char *location;
    TRY(backing_claimed_location(meta, &mem, &location, err));
    if (location)
        return fail(err, ST_INVALID, "this deployment keeps its objects in %s; give --store %s",
                    location, location);
    return OK;
}

typedef struct {
    bool has_ours;
    bool has_other;
} markers;

static status find_markers(backing_store *b, const claim *ours, markers *out, error *err) {
    SCOPED(arena_release) arena mem = {0};
    object_page page;
    TRY(backing_list(b, MARKERS, NULL, &mem, &page, err));
    *out = (markers){0};
    VEC_EACH (object, &page.objects) {
        bool is_ours = text_equal(object->key, ours->marker);
        out->has_ours |= is_ours;
        out->has_other |= !is_ours;
    }
    return OK;
}

static status refuse_as_taken(const backing_store *b, error *err) {
    return fail(err, ST_IN_USE,
                "%s belongs to another Calve deployment, whose metadata is not this one's. Give "
                "that deployment's --data or --meta, or an unused prefix",
                b->location);
}

status backing_check_claim(backing_store *b, error *err) {
    SCOPED(arena_release) arena mem = {0};
    claim ours;
    TRY(read_claim(b->meta, &mem, &ours, err));
    if (!ours.location)
        return fail(err, ST_INVALID, "this deployment keeps nothing in %s", b->location);
    if (!text_equal(ours.location, b->location))
        return fail(err, ST_INVALID, "this deployment keeps its objects in %s, not in %s",
                    ours.location, b->location);
    markers found;
    TRY(find_markers(b, &ours, &found, err));
    if (found.has_ours)
        return OK;
    if (found.has_other)
        return refuse_as_taken(b, err);
    return fail(err, ST_INVALID,
                "%s/%s is missing: either --store-endpoint names another store than before, or the "
                "prefix has been emptied",
                b->location, ours.marker);
}

// Other things may share the prefix, but not the folders that Calve deletes from.
static status check_is_unused(backing_store *b, const claim *ours, error *err) {
    static const char *const folders[] = BLOB_FOLDERS;
    SCOPED(arena_release) arena mem = {0};
    markers found;
    TRY(find_markers(b, ours, &found, err));
    if (found.has_other)
        return refuse_as_taken(b, err);
    // With our marker there, another node of ours may have started and written already.
    for (size_t i = 0; i < COUNT_OF(folders) && !found.has_ours; i++) {
        object_page page;
        TRY(backing_list(b, folders[i], NULL, &mem, &page, err));
        if (page.objects.len)
            TRY(find_markers(b, ours, &found, err));
        if (page.objects.len && !found.has_ours)
            return fail(err, ST_IN_USE, "%s/%s is not empty; give an unused prefix", b->location,
                        folders[i]);
    }
    return OK;
}

static status note_location(backing_store *b, error *err) {
    return meta_write(
        b->meta, SQL("UPDATE store_claim SET location = $1 WHERE location IS NULL", b->location),
        NULL, err);
}

static status take_prefix(backing_store *b, const claim *ours, error *err) {
    TRY(check_is_unused(b, ours, err));
    TRY(backing_put(b, ours->marker, SLICE(MARKER_TEXT), err));
    markers found;
    TRY(find_markers(b, ours, &found, err));
    // The marker stays even then: another node of ours may have seen it stand alone, and gone on.
    return found.has_other ? refuse_as_taken(b, err) : note_location(b, err);
}

static status prepare_claim(backing_store *b, arena *mem, claim *out, error *err) {
    TRY(meta_migrate(b->meta, "store", migrations, err));
    TRY(meta_write(b->meta,
                   SQL("INSERT INTO store_claim (one, id) VALUES (1, $1) ON CONFLICT DO NOTHING",
                       arena_copy_text(mem, uuid_random().text)),
                   NULL, err));
    return read_claim(b->meta, mem, out, err);
}

status backing_claim(backing_store *b, error *err) {
    SCOPED(arena_release) arena mem = {0};
    claim ours;
    TRY(prepare_claim(b, &mem, &ours, err));
    if (!ours.location)
        TRY(take_prefix(b, &ours, err));
    return backing_check_claim(b, err);
}

status backing_check_succession(backing_store *b, backing_store *predecessor, error *err) {
    SCOPED(arena_release) arena mem = {0};
    claim ours;
    TRY(prepare_claim(b, &mem, &ours, err));
    return backing_check_claim(ours.location ? b : predecessor, err);
}

status backing_succeed(backing_store *b, backing_store *predecessor, error *err) {
    SCOPED(arena_release) arena mem = {0};
    claim ours;
    claim theirs;
    TRY(read_claim(b->meta, &mem, &ours, err));
    TRY(read_claim(predecessor->meta, &mem, &theirs, err));
    TRY(backing_put(b, ours.marker, SLICE(MARKER_TEXT), err));
    TRY(note_location(b, err));
    return backing_delete(b, &(text_vec){&theirs.marker, 1}, err);
}
