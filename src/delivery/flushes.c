#include "delivery/flushes.h"

#include "base/memory.h"

typedef struct {
    size_t awaited; // Answers that have yet to come.
    status result;
    error err;
    flush_done done;
    void *context;
    arena mem;
} flush;

typedef struct flush_ticket {
    flush *of;
    const char *channel_id;
    const char *channel_name;
    int64_t number;
} flush_ticket;

// Counts one answer, under the list's lock. The last one finishes the flush.
static void answer(flush *f, status result, const error *err) {
    if (failed(result) && succeeded(f->result)) {
        f->result = result;
        f->err = *err;
    }
    if (--f->awaited > 0)
        return;
    if (f->done)
        f->done(f->context, f->result, &f->err);
    arena_release(&f->mem);
    memory_free(f);
}

static status stopping(error *err) {
    return fail(err, ST_UNAVAILABLE, "The server is stopping.");
}

static void take_number(board_entry *entry, void *number) {
    *(int64_t *)number = ++entry->flushes.asked;
}

static status ask(flush_list *list, board *b, const channel *c, flush *f, error *err) {
    flush_ticket ticket = {
        .of = f,
        .channel_id = arena_copy_text(&f->mem, c->id),
        .channel_name = arena_copy_text(&f->mem, c->settings.name),
    };
    status posted = board_post(b, c->id, take_number, &ticket.number, err);
    if (failed(posted))
        return posted.code == ST_NOT_FOUND ? OK : posted;
    LOCK_SCOPE(&list->lock);
    if (list->is_closed)
        return stopping(err);
    f->awaited++;
    VEC_PUSH(&list->tickets, ticket);
    return OK;
}

void flushes_ask(flush_list *list, board *b, const channel_vec *channels, flush_done done,
                 void *context) {
    flush *f = NEW(flush);
    *f = (flush){.awaited = 1, .done = done, .context = context};
    error err;
    status result = OK;
    for (size_t i = 0; i < channels->len && succeeded(result); i++)
        result = ask(list, b, &channels->items[i], f, &err);
    LOCK_SCOPE(&list->lock);
    answer(f, result, &err);
}

static bool try_to_answer(const flush_ticket *ticket, const board_entry *entry) {
    error err;
    status result = OK;
    if (entry && ticket->number > entry->flushes.done) {
        if (ticket->number > entry->flushes.refused)
            return false;
        result = fail(&err, ST_IN_USE, "Channel %s is not delivering: %s", ticket->channel_name,
                      entry->pause_reason ?: "it had a fault, which has just passed");
    }
    answer(ticket->of, result, &err);
    return true;
}

void flushes_review(flush_list *list, const char *channel_id, const board_entry *entry) {
    LOCK_SCOPE(&list->lock);
    size_t kept = 0;
    VEC_EACH (ticket, &list->tickets) {
        if (!text_equal(ticket->channel_id, channel_id) || !try_to_answer(ticket, entry))
            list->tickets.items[kept++] = *ticket;
    }
    list->tickets.len = kept;
}

void flushes_list_channels(flush_list *list, arena *mem, text_vec *ids) {
    LOCK_SCOPE(&list->lock);
    VEC_EACH (ticket, &list->tickets)
        VEC_PUSH_IN(mem, ids, arena_copy_text(mem, ticket->channel_id));
}

void flushes_close(flush_list *list) {
    LOCK_SCOPE(&list->lock);
    list->is_closed = true;
    error err;
    VEC_EACH (ticket, &list->tickets)
        answer(ticket->of, stopping(&err), &err);
    vec_release(&list->tickets);
}
