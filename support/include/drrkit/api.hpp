#pragma once

/// Marks what the libraries export. Everything else is hidden.
#define DRRKIT_API __attribute__((visibility("default")))
