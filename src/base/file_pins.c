#include "base/file_pins.h"

#include "base/bytes.h"
#include "base/memory.h"

#define PIECE_BYTES MIB

status pins_add(file_pins *pins, const filesystem *fs, const char *source, const char *destination,
                error *err) {
    SCOPED(file_close) file *opened = NULL;
    uint64_t size_bytes;
    TRY(file_open(fs, source, FILE_READ, &opened, err));
    TRY(file_size(opened, &size_bytes, err));
    VEC_PUSH(pins, (file_pin){opened, size_bytes, memory_copy_text(destination)});
    opened = NULL;
    return OK;
}

void pins_keep_first(file_pins *pins, size_t count) {
    while (pins->len > count) {
        file_pin *last = &pins->items[--pins->len];
        file_close(&last->source);
        memory_free(last->destination);
    }
}

void pins_release(file_pins *pins) {
    pins_keep_first(pins, 0);
    vec_release(pins);
}

static status copy_one(const file_pin *pin, const filesystem *fs, error *err) {
    SCOPED(file_close) file *copy = NULL;
    SCOPED(buffer_release) buffer piece = {0};
    TRY(file_open(fs, pin->destination, FILE_CREATE, &copy, err));
    for (uint64_t offset = 0; offset < pin->size_bytes; offset += piece.len) {
        piece.len = 0;
        TRY(file_read(pin->source, offset, MIN(PIECE_BYTES, pin->size_bytes - offset), &piece,
                      err));
        TRY(file_write(copy, offset, buffer_view(&piece), err));
    }
    return file_sync(copy, err);
}

static slice directory_of(const file_pin *pin) {
    return slice_of(pin->destination, (size_t)(strrchr(pin->destination, '/') - pin->destination));
}

status pins_copy(file_pins *pins, const filesystem *fs, error *err) {
    SCOPED(arena_release) arena mem = {0};
    for (size_t i = 0; i < pins->len; i++) {
        const file_pin *pin = &pins->items[i];
        slice directory = directory_of(pin);
        if (i == 0 || !slice_equal(directory, directory_of(pin - 1)))
            TRY(fs_make_directories(fs, arena_text(&mem, directory), err));
        TRY(copy_one(pin, fs, err));
        if (i + 1 == pins->len || !slice_equal(directory, directory_of(pin + 1)))
            TRY(fs_sync_parent(fs, pin->destination, err));
    }
    pins_keep_first(pins, 0);
    return OK;
}
