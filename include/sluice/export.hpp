#pragma once

// Marks what libsluice exports. Everything else in it is hidden.
#define SLUICE_API __attribute__((visibility("default")))
