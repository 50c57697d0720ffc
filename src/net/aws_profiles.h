/* aws_profiles.h: the settings that AWS's tools share: the environment, ~/.aws/config and
 * ~/.aws/credentials (or AWS_CONFIG_FILE and AWS_SHARED_CREDENTIALS_FILE).
 */
#pragma once
#include "base/document.h"

const char *aws_variable(const char *name); // Null if it is unset or empty.
const char *aws_profile_name(void);         // AWS_PROFILE, or "default".

// An object of profiles, each an object of strings. Where both files have a setting, the
// credentials file wins. Missing files are fine.
MUST_USE status aws_profiles_load(arena *mem, const json_t **out, error *err);

// AWS_REGION, AWS_DEFAULT_REGION or the profile's region, else us-east-1.
MUST_USE status aws_default_region(arena *mem, const char **out, error *err);
