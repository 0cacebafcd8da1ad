// Passes values of three sizes to itself, and prints them from adios2_inquire_blockinfo. It is
// built with AddressSanitizer, and asks for SST.
#include <adios2_c.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) \
  if ((call) != adios2_error_none) exit(1)

static adios2_engine* open_stream(adios2_io* io, adios2_mode mode) {
  CHECK(adios2_set_engine(io, "SST"));
  CHECK(adios2_set_parameter(io, "RendezvousReaderCount", "0"));
  adios2_engine* engine = adios2_open(io, "values", mode);
  if (engine == NULL) exit(1);
  return engine;
}

static void put(adios2_io* io, adios2_engine* writer, const char* name, adios2_type type,
                const void* value) {
  adios2_variable* variable =
      adios2_define_variable(io, name, type, 0, NULL, NULL, NULL, adios2_constant_dims_true);
  CHECK(adios2_put(writer, variable, value, adios2_mode_sync));
}

static adios2_blockinfo first_block(adios2_io* io, adios2_engine* reader, const char* name) {
  adios2_varinfo* info = adios2_inquire_blockinfo(reader, adios2_inquire_variable(io, name), 0);
  if (info == NULL) exit(1);
  const adios2_blockinfo block = info->BlocksInfo[0];
  adios2_free_blockinfo(info);
  return block;
}

int main(void) {
  adios2_adios* adios = adios2_init_serial();
  adios2_io* out = adios2_declare_io(adios, "out");
  adios2_io* in = adios2_declare_io(adios, "in");
  adios2_engine* writer = open_stream(out, adios2_mode_write);
  adios2_engine* reader = open_stream(in, adios2_mode_read);
  adios2_step_status status;

  CHECK(adios2_begin_step(writer, adios2_step_mode_append, -1, &status));
  put(out, writer, "byte", adios2_type_int8_t, &(int8_t){7});
  put(out, writer, "real", adios2_type_double, &(double){2.5});
  put(out, writer, "text", adios2_type_string, "x");
  CHECK(adios2_end_step(writer));

  CHECK(adios2_begin_step(reader, adios2_step_mode_read, -1, &status));
  printf("values: %d %g %s\n", first_block(in, reader, "byte").Value.int8,
         first_block(in, reader, "real").Value.d, first_block(in, reader, "text").Value.str);
  CHECK(adios2_end_step(reader));
  CHECK(adios2_close(reader));
  CHECK(adios2_close(writer));
  CHECK(adios2_finalize(adios));
}
