#pragma once

// Says on stderr that the ADIOS2 at `core` gets no engine, and why. Its Open then throws the same
// text for `sluice`, and for SST if that was to be replaced.
void refuse(const char* core, const char* reason);
