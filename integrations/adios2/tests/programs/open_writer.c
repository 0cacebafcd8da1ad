// Opens a writer with the engine of its argument, and prints the engine's type.
#include <adios2_c.h>
#include <stdio.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  adios2_adios* adios = adios2_init_serial();
  adios2_io* io = adios2_declare_io(adios, "out");
  if (adios2_set_engine(io, argv[1]) != adios2_error_none ||
      adios2_set_parameter(io, "RendezvousReaderCount", "0") != adios2_error_none)
    return 2;
  adios2_engine* engine = adios2_open(io, "stream", adios2_mode_write);
  if (engine == NULL) return 1;
  char type[64] = "";
  size_t size = 0;
  if (adios2_engine_get_type(type, &size, engine) != adios2_error_none) return 2;
  printf("opened %s\n", type);
  return adios2_close(engine) != adios2_error_none || adios2_finalize(adios) != adios2_error_none;
}
