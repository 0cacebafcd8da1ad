// The C API, with both ends of a stream in one process. The argument names a case.
#include <complex.h>
#include <sluice/plugin.h>  // The two headers must compile together.

#include "check.h"

static sluice_writer* writer;
static sluice_reader* reader;

static void hand_over(void) {
  bool dropped = true;
  sluice_step_status status = SLUICE_STEP_FAILED;
  OK(sluice_writer_end_step(writer, &dropped));
  OK(sluice_reader_begin_step(reader, &status));
  CHECK(!dropped && status == SLUICE_STEP_READY);
}

static void types(void) {
  const size_t sizes[] = {sizeof(char),
                          1,
                          2,
                          4,
                          8,
                          1,
                          2,
                          4,
                          8,
                          sizeof(float),
                          sizeof(double),
                          sizeof(long double),
                          sizeof(float complex),
                          sizeof(double complex),
                          sizeof(long double complex),
                          24};
  const char names[][2] = {"a", "b", "c", "d", "e", "f", "g", "h",
                           "i", "j", "k", "l", "m", "n", "o", "p"};
  unsigned char sent[96];
  for (size_t i = 0; i < sizeof sent; ++i) sent[i] = (unsigned char)(i + 1);
  for (int pass = 0; pass < 2; ++pass) {
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i) {
      const sluice_type type = i + 1 < SLUICE_STRING ? i + 1 : SLUICE_RECORD(24);
      if (pass == 0) {
        OK(sluice_writer_put(writer, names[i], type, &(sluice_block){1, LIST(3)}, sent));
        continue;
      }
      unsigned char got[96] = {0};
      sluice_variable_info info;
      OK(sluice_reader_inquire_variable(reader, names[i], &info));
      OK(sluice_reader_get(reader, names[i], type, &(sluice_selection){1, LIST(1), LIST(2)}, got));
      OK(sluice_reader_wait(reader));
      CHECK(info.type == type && sluice_type_size(type) == sizes[i]);
      CHECK(memcmp(got, sent + sizes[i], 2 * sizes[i]) == 0 && got[2 * sizes[i]] == 0);
    }
    if (pass == 0) hand_over();
  }
}

static void arrays(void) {
  int ghosted[4][5];
  for (int i = 0; i < 20; ++i) ghosted[i / 5][i % 5] = 10 * (i / 5) + i % 5;
  const int64_t strides[] = {sizeof ghosted[0], sizeof(int)};
  sluice_block block = {2, LIST(5, 3), NULL, LIST(2, 3), strides, "a tag"};
  OK(sluice_writer_put(writer, "u", SLUICE_INT32, &block, &ghosted[1][1]));
  void* memory = NULL;
  block.start = LIST(2, 0);
  block.strides = NULL;
  OK(sluice_writer_allocate(writer, "u", SLUICE_INT32, &block, &memory));
  memcpy(memory, (int[]){31, 32, 33, 41, 42, 43}, 6 * sizeof(int));
  OK(sluice_writer_reshape(writer, "u", 2, LIST(6, 3)));
  const sluice_block backwards = {1, .count = LIST(3), .strides = (int64_t[]){-strides[0]}};
  OK(sluice_writer_put(writer, "local", SLUICE_INT32, &backwards, &ghosted[3][4]));
  OK(sluice_writer_put(writer, "local", SLUICE_INT32, &(sluice_block){1, .count = LIST(0)}, NULL));
  hand_over();

  sluice_variable_info u;
  sluice_block_info second;
  OK(sluice_reader_inquire_variable(reader, "u", &u));
  OK(sluice_reader_inquire_block(reader, "u", 1, &second));
  CHECK(u.kind == SLUICE_GLOBAL_ARRAY && u.dimensions == 2 && u.shape[0] == 6 && u.shape[1] == 3);
  CHECK(u.blocks == 2 && strcmp(u.tag, "a tag") == 0);
  CHECK(second.dimensions == 2 && second.start[0] == 2 && second.count[1] == 3);

  int transposed[2][3] = {{-1, -1, -1}, {-1, -1, -1}};
  sluice_selection coarse = {2, NULL, LIST(3, 2), LIST(2, 2), (int64_t[]){4, 12}};
  FAILS(sluice_reader_get(reader, "u", SLUICE_INT32, &coarse, transposed), NOT_COVERED, "'u'");
  coarse.allow_gaps = true;
  OK(sluice_reader_get(reader, "u", SLUICE_INT32, &coarse, transposed));
  int part[2];
  const sluice_selection tail = {1, LIST(1), LIST(2)};
  OK(sluice_reader_get_block(reader, "local", SLUICE_INT32, 0, &tail, part));
  const void* view = NULL;
  OK(sluice_reader_view(reader, "u", SLUICE_INT32, 0, &view));
  CHECK(memcmp(view, (int[]){11, 12, 13, 21, 22, 23}, 6 * sizeof(int)) == 0);
  OK(sluice_reader_end_step(reader));
  CHECK(memcmp(transposed, (int[]){11, 31, -1, 13, 33, -1}, sizeof transposed) == 0);
  CHECK(part[0] == 24 && part[1] == 14);
}

static void values(void) {
  OK(sluice_writer_put_value(writer, "time", SLUICE_FLOAT64, &(double){0.5}));
  OK(sluice_writer_put_value(writer, "time", SLUICE_FLOAT64, &(double){1.5}));
  OK(sluice_writer_put_string(writer, "phase", "cooling"));
  OK(sluice_writer_set_attribute(writer, "order", SLUICE_INT16, &(short){4}));
  OK(sluice_writer_set_attribute_list(writer, "dx", SLUICE_FLOAT32, (float[]){1, 2}, 2));
  OK(sluice_writer_set_attribute_strings(writer, "axes", (const char*[]){"y", "xx"}, 2));
  OK(sluice_writer_set_attribute_string(writer, "units", "K"));
  OK(sluice_writer_set_attribute_string(writer, "gone", ""));
  OK(sluice_writer_remove_attribute(writer, "gone"));
  hand_over();

  double last = 0;
  double first = 0;
  short order = 0;
  float dx[2];
  const char* texts[3];
  size_t length = 0;
  OK(sluice_reader_get_value(reader, "time", SLUICE_FLOAT64, SLUICE_DEFAULT_BLOCK, &last));
  OK(sluice_reader_get_value(reader, "time", SLUICE_FLOAT64, 0, &first));
  OK(sluice_reader_get_string(reader, "phase", SLUICE_DEFAULT_BLOCK, &texts[0], &length));
  OK(sluice_reader_get_attribute_string(reader, "axes", 1, &texts[1], NULL));
  OK(sluice_reader_get_attribute_string(reader, "units", 0, &texts[2], NULL));
  OK(sluice_reader_get_attribute(reader, "order", SLUICE_INT16, &order, 1));
  OK(sluice_reader_get_attribute(reader, "dx", SLUICE_FLOAT32, dx, 2));
  FAILS(sluice_reader_get_attribute(reader, "dx", SLUICE_FLOAT32, dx, 1), SIZE_MISMATCH, "has 2");
  FAILS(sluice_reader_get_attribute(reader, "dx", SLUICE_INT32, dx, 2), TYPE_MISMATCH, "float32");
  FAILS(sluice_reader_get_attribute_string(reader, "axes", 2, texts, NULL), NOT_FOUND, "only 2");
  CHECK(first == 0.5 && last == 1.5 && order == 4 && dx[0] == 1 && dx[1] == 2 && length == 7);

  const char* const* variables = NULL;
  const char* const* attributes = NULL;
  size_t counts[2];
  sluice_attribute_info axes;
  OK(sluice_reader_variable_names(reader, &variables, &counts[0]));
  OK(sluice_reader_attribute_names(reader, &attributes, &counts[1]));
  OK(sluice_reader_inquire_attribute(reader, "axes", &axes));
  OK(sluice_reader_end_step(reader));
  CHECK(axes.type == SLUICE_STRING && axes.count == 2 && axes.is_list);
  CHECK(counts[0] == 2 && !strcmp(variables[0], "phase") && !strcmp(variables[1], "time"));
  CHECK(counts[1] == 4 && !strcmp(attributes[0], "axes") && !strcmp(attributes[3], "units"));
  CHECK(!strcmp(texts[0], "cooling") && !strcmp(texts[1], "xx") && !strcmp(texts[2], "K"));
}

static void steps(void) {
  sluice_step_status status = SLUICE_STEP_FAILED;
  OK(sluice_reader_begin_step_within(reader, 0, &status));
  CHECK(status == SLUICE_STEP_NOT_READY);
  OK(sluice_writer_cancel_step(writer));
  bool dropped[3];
  for (int i = 0; i < 3; ++i) {
    OK(sluice_writer_begin_step(writer));
    OK(sluice_writer_end_step(writer, &dropped[i]));
  }
  sluice_writer_info written;
  OK(sluice_writer_inquire(writer, &written));
  CHECK(!dropped[1] && dropped[2] && written.step == 3);
  CHECK(written.counts.queued == 2 && written.counts.dropped == 1);
  for (uint64_t i = 0; i < 2; ++i) {
    sluice_reader_info read;
    OK(sluice_reader_begin_step(reader, &status));
    OK(sluice_reader_inquire(reader, &read));
    CHECK(read.step == i && read.writer_ranks == 1);
    OK(sluice_reader_end_step(reader));
  }
  sluice_writer_free(writer);
  writer = NULL;
  FAILS(sluice_reader_begin_step(reader, &status), PEER_LOST, "sluice reader 's': ");
  CHECK(status == SLUICE_STEP_FAILED);
}

static void mistakes(void) {
  const int data[4] = {0};
  const sluice_block whole = {1, LIST(4)};
  const sluice_block outside = {1, LIST(4), LIST(3), LIST(2)};
  FAILS(sluice_writer_put(writer, "a", SLUICE_INT32, &outside, data), OUT_OF_BOUNDS, "'a'");
  FAILS(sluice_writer_put(writer, NULL, SLUICE_INT32, &whole, data), INVALID_ARGUMENT,
        "sluice writer 's': `name` is null");
  FAILS(sluice_writer_put(writer, "a", SLUICE_INT32, &whole, NULL), INVALID_ARGUMENT, "is null");
  FAILS(sluice_writer_put(writer, "a", 0, &whole, data), INVALID_ARGUMENT, "no sluice_type");
  FAILS(sluice_writer_put(writer, "a", 267, &whole, data), INVALID_ARGUMENT, "no sluice_type");
  FAILS(sluice_writer_put_value(writer, "a", SLUICE_STRING, "x"), INVALID_ARGUMENT, "_string");
  const sluice_block wrong[] = {{0, LIST(4)},
                                {1, LIST(4), LIST(1)},
                                {1, NULL, LIST(1), LIST(1)},
                                {2, LIST(1ULL << 40, 1ULL << 40)}};
  FAILS(sluice_writer_put(writer, "a", SLUICE_INT8, wrong, data), INVALID_ARGUMENT, "1 to 64");
  FAILS(sluice_writer_put(writer, "a", SLUICE_INT8, wrong + 1, data), INVALID_ARGUMENT, "`count`");
  FAILS(sluice_writer_put(writer, "a", SLUICE_INT8, wrong + 2, data), INVALID_ARGUMENT, "a shape");
  FAILS(sluice_writer_put(writer, "a", SLUICE_INT8, wrong + 3, data), LIMIT_EXCEEDED, "memory");
  const sluice_block on_gpu = {1, LIST(4), .gpu_stream = (void*)1};
  FAILS(sluice_writer_put(writer, "a", SLUICE_INT32, &on_gpu, data), INVALID_ARGUMENT,
        "GPU stream");
  FAILS(sluice_writer_end_step(writer, NULL), OUT_OF_BOUNDS, "the step is discarded: 'a'");

  OK(sluice_writer_begin_step(writer));
  OK(sluice_writer_spoil_step(writer, "the solver diverged"));
  FAILS(sluice_writer_end_step(writer, NULL), INVALID_ARGUMENT, "the solver diverged");
  OK(sluice_writer_begin_step(writer));
  OK(sluice_writer_put(writer, "heat", SLUICE_INT32, &whole, data));
  hand_over();
  sluice_variable_info info;
  FAILS(sluice_reader_inquire_variable(reader, "heta", &info), NOT_FOUND, "sluice reader 's': ");
  FAILS(sluice_reader_get(reader, "heat", SLUICE_INT32, NULL, &info), INVALID_ARGUMENT, "null");
  const sluice_selection to_gpu = {1, .count = LIST(4), .gpu_stream = (void*)1};
  FAILS(sluice_reader_get(reader, "heat", SLUICE_INT32, &to_gpu, &info), INVALID_ARGUMENT, "GPU");
  FAILS(sluice_reader_wait(NULL), INVALID_STATE, "not open");
  CHECK(!sluice_error_timed_out());

  sluice_reader* other = reader;
  FAILS(sluice_reader_open(&other, "s", "Verbose", NULL), INVALID_OPTION, "Key=Value");
  CHECK(other == NULL);
  FAILS(sluice_reader_open(&other, "s", "Verbos=1", NULL), INVALID_OPTION, "Verbose?");
  FAILS(sluice_reader_open(&other, "s", NULL, &(sluice_cohort){0}), INVALID_ARGUMENT, "cohort");
  FAILS(sluice_reader_open(&other, "t", "OpenTimeoutSecs=0", NULL), CONTACT_FILE, "t.sluice");
  CHECK(sluice_error_timed_out() && !strcmp(sluice_code_name(SLUICE_ERROR_INTERNAL), "internal"));
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  OK(sluice_writer_open(&writer, "s", "RendezvousReaderCount=0, QueueFullPolicy=Discard", NULL));
  OK(sluice_reader_open(&reader, "s", NULL, NULL));
  OK(sluice_writer_begin_step(writer));
  const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {{"types", types},
               {"arrays", arrays},
               {"values", values},
               {"steps", steps},
               {"mistakes", mistakes}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(cases[i].name, argv[1]) != 0) continue;
    cases[i].run();
    puts(cases[i].name);
  }
  OK(sluice_reader_close(reader));
  if (writer != NULL) OK(sluice_writer_close(writer));
  sluice_reader_free(reader);
  sluice_writer_free(writer);
  return 0;
}
