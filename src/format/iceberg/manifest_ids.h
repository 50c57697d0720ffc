/* manifest_ids.h: the field ids of a manifest's entries, for its reader and its writer. They are
 * macros so that the schema's text can spell them.
 */
#pragma once

#define ID_STATUS 0
#define ID_SNAPSHOT 1
#define ID_DATA_FILE 2
#define ID_DATA_SEQUENCE 3
#define ID_FILE_SEQUENCE 4

#define ID_FILE_PATH 100
#define ID_FILE_FORMAT 101
#define ID_PARTITION 102
#define ID_RECORD_COUNT 103
#define ID_FILE_SIZE 104
#define ID_COLUMN_SIZES 108
#define ID_VALUE_COUNTS 109
#define ID_NULL_COUNTS 110
#define ID_LOWER_BOUNDS 125
#define ID_UPPER_BOUNDS 128
#define ID_KEY_METADATA 131
#define ID_SPLIT_OFFSETS 132
#define ID_CONTENT 134
#define ID_EQUALITY_IDS 135
#define ID_NAN_COUNTS 137
#define ID_SORT_ORDER 140
#define ID_FIRST_ROW_ID 142
#define ID_REFERENCED_FILE 143
#define ID_CONTENT_OFFSET 144
#define ID_CONTENT_SIZE 145
