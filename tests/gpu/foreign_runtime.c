// Built under the name of AMD's runtime, which is all that Sluice knows it by.
int foreign_runtime_version(void) { return 1; }
