/* base.h: the few macros that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CV_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CV_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CV_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CV_KIB ((size_t)1024)
#define CV_MIB (CV_KIB * 1024)

/* Declares a local that T_drop() cleans up when its scope ends. */
#define CV_AUTO(T) __attribute__((cleanup(T##_drop))) T

#define CV_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
