#include "maintenance/pins.h"

static status set_pin(pin_keeper *keeper, job_pin pin, error *err) {
    stored_pins *pins = (stored_pins *)keeper;
    pins->token = uuid_random();
    return meta_write(pins->meta,
                      SQL("INSERT INTO maintenance_pins VALUES ($1, $2, $3, $4, $5) "
                          "ON CONFLICT (table_id) DO UPDATE "
                          "SET node = $2, token = $3, snapshot_id = $4, started_ms = $5",
                          pins->table_id, pins->node, pins->token.text, pin.snapshot_id,
                          pin.started_ms),
                      NULL, err);
}

static status remove_pin(const stored_pins *pins, const char *token, error *err) {
    return meta_write(pins->meta,
                      SQL("DELETE FROM maintenance_pins WHERE table_id = $1 AND token = $2",
                          pins->table_id, token),
                      NULL, err);
}

static status clear_pin(pin_keeper *keeper, error *err) {
    stored_pins *pins = (stored_pins *)keeper;
    uuid_text token = pins->token;
    pins->token = (uuid_text){0};
    return *token.text ? remove_pin(pins, token.text, err) : OK;
}

// The node may only be paused, so its pin is removed before it is disregarded.
static status get_pin(pin_keeper *keeper, job_pin *out, error *err) {
    const stored_pins *pins = (stored_pins *)keeper;
    SCOPED(arena_release) arena mem = {0};
    meta_rows rows;
    TRY(meta_read(pins->meta,
                  SQL("SELECT snapshot_id, started_ms, token, "
                      "CASE WHEN node = $2 OR node IN (SELECT id FROM nodes) THEN 1 ELSE 0 END "
                      "FROM maintenance_pins WHERE table_id = $1",
                      pins->table_id, pins->node),
                  &mem, &rows, err));
    *out = (job_pin){0};
    if (!rows.len)
        return OK;
    bool is_alive = row_int(rows.items, 3);
    if (!is_alive)
        return remove_pin(pins, row_text(rows.items, 2), err);
    *out = (job_pin){row_int(rows.items, 0), row_int(rows.items, 1)};
    return OK;
}

stored_pins stored_pins_of(meta_store *meta, const char *node, const char *table_id) {
    return (stored_pins){{set_pin, clear_pin, get_pin}, meta, node, table_id};
}

status stored_pins_check(void *context, meta_txn *txn, error *err) {
    const stored_pins *pins = context;
    if (!*pins->token.text)
        return OK;
    int64_t count;
    TRY(meta_query_int(
        txn,
        SQL("SELECT count(*) FROM maintenance_pins WHERE table_id = $1 AND token = $2",
            pins->table_id, pins->token.text),
        &count, err));
    return count ? OK : fail(err, ST_CANCELLED, "Another node has taken over the table's upkeep.");
}
