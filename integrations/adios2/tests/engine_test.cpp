// The engine's edges, with both ends of a stream in one process. Run it with the engine preloaded,
// in place of SST.
#include <adios2.h>
#include <adios2_c.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <future>
#include <sluice/sluice.hpp>

#include "tests/gpu/program.hpp"

namespace {

thread_local std::size_t allocations = 0;

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace {

using adios2::Dims;
using adios2::Mode;
using adios2::StepStatus;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsNan;
using testing::Pair;

template <class Exception = std::exception>
auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Exception>(HasSubstr(text));
}

template <class Action>
std::string stderr_of(Action action) {
  testing::internal::CaptureStderr();
  action();
  return testing::internal::GetCapturedStderr();
}

class Engine : public testing::Test {
 protected:
  Engine() {
    for (adios2::IO io : {out, in}) {
      io.SetEngine("sluice");
      io.SetParameters({{"NetworkInterface", "lo"}, {"RendezvousReaderCount", "0"}});
    }
  }

  ~Engine() override {
    if (reader) reader.Close();
    if (writer) writer.Close();
  }

  void open() {
    writer = out.Open(name, Mode::Write);
    reader = in.Open(name, Mode::Read);
  }

  // A step with the array "a" = first, first + 1, ...
  void write_step(double first = 0) {
    const std::vector<double> data{first, first + 1, first + 2, first + 3};
    writer.BeginStep();
    writer.Put(array, data.data());
    writer.EndStep();
  }

  void pass_step(double first = 0) {
    write_step(first);
    ASSERT_EQ(reader.BeginStep(), StepStatus::OK);
  }

  template <class T = double>
  std::vector<T> get(const std::string& variable) {
    std::vector<T> data;
    reader.Get(variable, data, Mode::Sync);
    return data;
  }

  std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
  sluice::Options native{{"NetworkInterface", "lo"}, {"RendezvousReaderCount", "0"}};
  adios2::ADIOS adios;
  adios2::IO out = adios.DeclareIO("out");
  adios2::IO in = adios.DeclareIO("in");
  adios2::Variable<double> array = out.DefineVariable<double>("a", {4}, {0}, {4});
  adios2::Engine writer;
  adios2::Engine reader;
};

// Steps

TEST_F(Engine, FillsAValueInsideADeferredGet) {
  open();
  writer.BeginStep();
  writer.Put(out.DefineVariable<char>("letter"), 'x');
  writer.EndStep();
  reader.BeginStep();
  char letter = 0;
  reader.Get("letter", letter, Mode::Deferred);
  EXPECT_EQ(letter, 'x');
}

TEST_F(Engine, ATimeoutIsNotReadyAndShowsNoVariables) {
  open();
  pass_step();
  reader.EndStep();
  for (const float seconds : {0.0F, 0.02F}) {
    EXPECT_EQ(reader.BeginStep(adios2::StepMode::Read, seconds), StepStatus::NotReady);
    EXPECT_FALSE(reader.BetweenStepPairs());
    EXPECT_FALSE(in.InquireVariable<double>("a"));
  }
  pass_step(5);
  EXPECT_THAT(get("a"), ElementsAre(5, 6, 7, 8));
}

TEST_F(Engine, CurrentStepIsTheWritersNumber) {
  writer = out.Open(name, Mode::Write);
  write_step();
  write_step();
  EXPECT_EQ(writer.CurrentStep(), 1);
  reader = in.Open(name, Mode::Read);
  pass_step();
  EXPECT_EQ(reader.CurrentStep(), 2);
}

TEST_F(Engine, CallsOutOfOrderAreRefusedAndHarmless) {
  open();
  const std::vector<double> data(4);
  EXPECT_THAT([&] { writer.Put(array, data.data()); }, fails_with<std::logic_error>("Put needs"));
  EXPECT_THAT([&] { writer.EndStep(); }, fails_with<std::logic_error>("EndStep needs"));
  EXPECT_THAT([&] { reader.EndStep(); }, fails_with<std::logic_error>("EndStep needs"));
  EXPECT_THAT([&] { reader.BeginStep(adios2::StepMode::Append); }, fails_with("StepMode::Read"));
  pass_step(1);
  EXPECT_THAT([&] { reader.BeginStep(); }, fails_with<std::logic_error>("twice"));
  EXPECT_THAT(get("a"), ElementsAre(1, 2, 3, 4));
  reader.EndStep();
  EXPECT_THAT([&] { get("a"); }, fails_with<std::logic_error>("Get needs"));
}

TEST_F(Engine, AStepLeftOpenAtCloseIsDropped) {
  open();
  writer.BeginStep();
  writer.Put(array, std::vector<double>(4).data());
  EXPECT_THAT(stderr_of([&] { writer.Close(); }), HasSubstr("step 0 is dropped"));
  EXPECT_EQ(reader.BeginStep(), StepStatus::EndOfStream);
}

TEST_F(Engine, AWriterThatOmitsCloseIsAnExceptionForItsReader) {
  open();
  pass_step();
  reader.EndStep();
  writer = {};
  EXPECT_THAT(stderr_of([&] { adios.RemoveIO("out"); }), HasSubstr("without Close"));
  const auto begin = [&] {
    EXPECT_THAT([&] { reader.BeginStep(); }, fails_with<std::runtime_error>(name));
  };
  EXPECT_THAT(stderr_of(begin), HasSubstr("sluice reader '" + name + "': error: "));
  EXPECT_THAT(stderr_of(begin), IsEmpty());
}

TEST_F(Engine, ADeadWriterIsOtherErrorToAProgramThatAskedForSst) {
  in.SetEngine("SST");
  open();
  ASSERT_EQ(reader.Type(), "SluiceReader");
  pass_step(1);
  EXPECT_THAT(get("a"), ElementsAre(1, 2, 3, 4));
  writer = {};
  adios.RemoveIO("out");
  const std::string log = stderr_of([&] {
    EXPECT_NO_THROW(reader.EndStep());
    EXPECT_EQ(reader.BeginStep(), StepStatus::OtherError);
    EXPECT_EQ(reader.BeginStep(adios2::StepMode::Read, 0), StepStatus::OtherError);
  });
  EXPECT_THAT(log, HasSubstr("sluice reader '" + name + "': error: "));
  EXPECT_THAT(in.AvailableVariables(), IsEmpty());
}

TEST_F(Engine, DataThatADeadWriterNeverSentIsAnExceptionUnderSstToo) {
  in.SetEngine("SST");
  in.SetParameter("DataTransport", "sockets");
  open();
  pass_step();
  std::vector<double> data;
  reader.Get("a", data);
  writer = {};
  adios.RemoveIO("out");
  EXPECT_THAT(stderr_of([&] { EXPECT_THROW(reader.EndStep(), std::runtime_error); }),
              HasSubstr("': error: "));
}

TEST_F(Engine, ADeathThatOnlyCloseMeetsIsLoggedToo) {
  in.SetParameter("DataTransport", "sockets");
  open();
  pass_step();
  std::vector<double> data;
  reader.Get("a", data);
  writer = {};
  adios.RemoveIO("out");
  EXPECT_THAT(stderr_of([&] { EXPECT_THROW(reader.Close(), std::runtime_error); }),
              HasSubstr("sluice reader '" + name + "': error: "));
  reader = {};
}

TEST_F(Engine, AReaderThatOmitsCloseFreesItsWriter) {
  open();
  pass_step();
  reader = {};
  adios.RemoveIO("in");
  write_step();
  EXPECT_NO_THROW(writer.Close());
}

TEST_F(Engine, ReadRandomAccessOpensAStream) {
  writer = out.Open(name, Mode::Write);
  reader = in.Open(name, Mode::ReadRandomAccess);
  pass_step(1);
  EXPECT_THAT(get("a"), ElementsAre(1, 2, 3, 4));
}

TEST_F(Engine, ANameMeetsItselfWithTheSstSuffix) {
  writer = out.Open("./" + name + ".sst", Mode::Write);
  reader = in.Open(name, Mode::Read);
  pass_step();
}

// Shapes

TEST_F(Engine, AShapeMayShrinkAndGrowAgainAroundAPut) {
  open();
  writer.BeginStep();
  array.SetSelection({{2}, {2}});
  writer.Put(array, true, 1.0);
  array.SetShape({2});
  array.SetSelection({{0}, {2}});
  writer.Put(array, true, 2.0);
  array.SetShape({4});
  writer.EndStep();
  reader.BeginStep();
  EXPECT_THAT(get("a"), ElementsAre(2, 2, 1, 1));
}

TEST_F(Engine, ABlockMayComeBeforeTheShapeThatHoldsIt) {
  open();
  for (const double step : {0, 10}) {
    writer.BeginStep();
    array.SetShape({1});
    for (const std::size_t at : {2, 0, 3, 1}) {
      array.SetSelection({{at}, {1}});
      writer.Put(array, true, step + static_cast<double>(at));
    }
    array.SetShape({4});
    writer.EndStep();
    reader.BeginStep();
    EXPECT_THAT(get("a"), ElementsAre(step, step + 1, step + 2, step + 3));
    reader.EndStep();
  }
}

TEST_F(Engine, ABlockThatNoShapeComesToHoldDiscardsTheStep) {
  open();
  writer.BeginStep();
  array.SetSelection({{1}, {4}});
  writer.Put(array, true, 1.0);
  EXPECT_THAT([&] { writer.EndStep(); }, fails_with("outside the shape [4]"));

  writer.BeginStep();
  array.SetSelection({{SIZE_MAX - 1}, {4}});
  EXPECT_THAT([&] { writer.Put(array, true, 1.0); }, fails_with("outside the shape [4]"));
  EXPECT_ANY_THROW(writer.EndStep());

  array.SetSelection({{0}, {4}});
  pass_step(5);
  EXPECT_THAT(get("a"), ElementsAre(5, 6, 7, 8));
}

TEST_F(Engine, AFinalShapeThatCutsABlockDiscardsTheStep) {
  open();
  writer.BeginStep();
  writer.Put(array, true, 1.0);
  array.SetShape({3});
  EXPECT_THAT([&] { writer.EndStep(); }, fails_with("'a'"));
  array.SetShape({4});
  pass_step(5);
  EXPECT_THAT(get("a"), ElementsAre(5, 6, 7, 8));
}

// Failed Puts

TEST_F(Engine, AnyFailedPutDiscardsItsStepAndNoOther) {
  out.SetParameter("StatsLevel", "1");
  open();
  const std::vector<double> data(8, -1);
  adios2::StructDefinition pair = out.DefineStruct("pair", 8);
  pair.AddField("x", 0, adios2::DataType::Double);
  adios2::VariableNT records =
      out.DefineStructVariable("records", pair, {1}, {1}, {1}, adios2::ConstantDims);
  const auto outside = out.DefineVariable<double>("outside", {4}, {2}, {4}, adios2::ConstantDims);
  const auto span = out.DefineVariable<int>("span", {1}, {1}, {1}, adios2::ConstantDims);
  auto ghosts = out.DefineVariable<double>("ghosts", {4}, {0}, {4});
  ghosts.SetMemorySelection({{2}, {5}});
  const std::map<std::string, std::function<void()>> failures{
      {"outside", [&] { writer.Put(outside, data.data()); }},
      {"span", [&] { writer.Put(span); }},
      {"ghosts", [&] { writer.Put(ghosts, data.data(), Mode::Sync); }},
      {"records", [&] { writer.Put(records, data.data()); }}};
  for (const auto& [cause, failure] : failures) {
    out.DefineAttribute<int>("after " + cause, 1);
    writer.BeginStep();
    writer.Put(array, data.data());
    EXPECT_ANY_THROW(failure());
    EXPECT_THAT([&] { writer.EndStep(); }, fails_with(cause));
    pass_step(1);
    EXPECT_THAT(get("a"), ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(in.InquireVariable<double>("a").MinMax(), Pair(1, 4));
    EXPECT_TRUE(in.InquireAttribute<int>("after " + cause));
    reader.EndStep();
  }
}

TEST_F(Engine, SoDoesAPutThatTheCBindingRefusesItself) {
  const std::unique_ptr<adios2_adios, decltype(&adios2_finalize)> c_adios(adios2_init_serial(),
                                                                          adios2_finalize);
  adios2_io* io = adios2_declare_io(c_adios.get(), "c");
  adios2_set_engine(io, "sluice");
  adios2_set_parameters(io, "NetworkInterface=lo,RendezvousReaderCount=0");
  const std::size_t zero = 0;
  const std::size_t one = 1;
  adios2_variable* variable = adios2_define_variable(io, "a", adios2_type_double, 1, &one, &zero,
                                                     &one, adios2_constant_dims_true);
  adios2_engine* engine = adios2_open(io, name.c_str(), adios2_mode_write);
  reader = in.Open(name, Mode::Read);
  const auto step = [&](double value, const std::function<adios2_error()>& also) {
    adios2_step_status status{};
    adios2_begin_step(engine, adios2_step_mode_append, -1, &status);
    EXPECT_EQ(adios2_put(engine, variable, &value, adios2_mode_sync), adios2_error_none);
    if (also) {
      EXPECT_NE(also(), adios2_error_none);
    }
    return adios2_end_step(engine) == adios2_error_none;
  };
  EXPECT_FALSE(step(1, [&] { return adios2_put(engine, variable, nullptr, adios2_mode_sync); }));
  EXPECT_FALSE(step(2, [&] { return adios2_put_by_name(engine, "a", nullptr, adios2_mode_sync); }));
  EXPECT_TRUE(step(3, nullptr));
  reader.BeginStep();
  EXPECT_THAT(get("a"), ElementsAre(3));
  reader.Close();
  adios2_close(engine);
}

// The reader's variables

TEST_F(Engine, ASteadyStepAllocatesNothingForEachVariable) {
  constexpr int variables = 200;
  open();
  for (int i = 0; i < variables; ++i) {
    out.DefineVariable<double>("array " + std::to_string(i), {1}, {0}, {1});
    out.DefineVariable<double>("value " + std::to_string(i));
  }
  std::vector<std::size_t> in_begin_step;
  for (const double step : {0, 1, 2}) {
    writer.BeginStep();
    for (int i = 0; i < variables; ++i) {
      writer.Put("array " + std::to_string(i), &step);
      writer.Put("value " + std::to_string(i), step);
    }
    writer.EndStep();
    allocations = 0;
    reader.BeginStep();
    in_begin_step.push_back(allocations);
    EXPECT_THAT(get("value 7"), ElementsAre(step));
    reader.EndStep();
  }
  EXPECT_GT(in_begin_step.front(), variables);
  EXPECT_LT(in_begin_step.back(), variables / 4);
}

TEST_F(Engine, EachStepStartsWithTheWholeArraySelected) {
  open();
  pass_step();
  adios2::Variable<double> seen = in.InquireVariable<double>("a");
  seen.SetSelection({{1}, {2}});
  seen.SetMemorySelection({{1}, {4}});
  seen.SetBlockSelection(3);
  reader.EndStep();
  pass_step(4);
  EXPECT_THAT(get("a"), ElementsAre(4, 5, 6, 7));
}

TEST_F(Engine, TheProgramMayRemoveTheReadersVariables) {
  open();
  pass_step();
  reader.EndStep();
  in.RemoveAllVariables();
  pass_step(4);
  EXPECT_THAT(get("a"), ElementsAre(4, 5, 6, 7));
  in.RemoveAllVariables();
}

TEST_F(Engine, TakesDeviceMemory) {
  using sluice::stream::gpu::cuda::program::Buffer;
  out.SetParameter("StatsLevel", "1");
  open();
  const Buffer ghosted(6 * sizeof(double));
  ghosted.write(std::vector<double>{100, 3, 9, -1, 4, -100}.data());
  double* const on_device = ghosted.span<double>().data();
  array.SetMemorySelection({{1}, {6}});
  writer.BeginStep();
  writer.Put(array, on_device);
  writer.Put(out.DefineVariable<double>("each", {adios2::LocalValueDim}), on_device);
  writer.EndStep();

  reader.BeginStep();
  adios2::Variable<double> seen = in.InquireVariable<double>("a");
  EXPECT_THAT(seen.MinMax(), Pair(-1, 9));
  seen.SetMemorySelection({{2}, {6}});
  reader.Get(seen, on_device);
  reader.Get(in.InquireVariable<double>("each"), on_device + 1);
  reader.EndStep();
  EXPECT_THAT(ghosted.read<double>(), ElementsAre(100, 100, 3, 9, -1, 4));
}

TEST_F(Engine, MetadataOutlastsEndStep) {
  out.SetParameter("StatsLevel", "1");
  open();
  writer.BeginStep();
  writer.Put(out.DefineVariable<std::string>("text"), std::string("kept"));
  writer.Put(array, std::vector<double>{3, 9, -1, NAN}.data());
  writer.EndStep();
  reader.BeginStep();
  reader.EndStep();
  write_step(100);
  EXPECT_EQ(std::stod(in.AvailableVariables().at("a").at("Max")), 9);
  EXPECT_THAT(reader.BlocksInfo(in.InquireVariable<double>("a"), 0).at(0).Count, ElementsAre(4));
  EXPECT_EQ(reader.BlocksInfo(in.InquireVariable<std::string>("text"), 0).at(0).Value, "kept");
}

TEST_F(Engine, CloseLeavesOnlyTheProgramsOwnVariables) {
  in.DefineVariable<int>("own");
  open();
  pass_step();
  reader.Close();
  EXPECT_THAT(in.AvailableVariables(), ElementsAre(testing::Key("own")));
}

TEST_F(Engine, ABlockSelectionSizesTheVectorInAnyStep) {
  open();
  adios2::Variable<int> local = out.DefineVariable<int>("local", {}, {}, {1});
  const std::vector<int> data{1, 2, 3, 4, 5};
  for (std::size_t step = 0; step < 3; ++step) {
    writer.BeginStep();
    for (const std::size_t count : {std::size_t{1}, step + 2}) {
      local.SetSelection({{}, {count}});
      writer.Put(local, data.data());
    }
    writer.EndStep();
    reader.BeginStep();
    in.InquireVariable<int>("local").SetBlockSelection(1);
    EXPECT_EQ(get<int>("local"), std::vector<int>(data.begin(), data.begin() + step + 2));
    reader.EndStep();
  }
}

TEST_F(Engine, MinAndMaxOfTypesWithNoOrderDoNotThrow) {
  out.SetParameter("StatsLevel", "1");
  open();
  const std::complex<double> element(1, 2);
  writer.BeginStep();
  writer.Put(out.DefineVariable<std::complex<double>>("z", {1}, {0}, {1}), &element);
  writer.Put(out.DefineVariable<std::string>("text"), std::string("x"));
  writer.EndStep();
  reader.BeginStep();
  EXPECT_EQ(in.AvailableVariables().size(), 2);
  EXPECT_THAT(in.InquireVariable<std::complex<double>>("z").Max().real(), IsNan());
}

TEST_F(Engine, MinAndMaxThatWereNotMeasuredSaySo) {
  open();
  writer.BeginStep();
  writer.Put(array, true, 5.0);
  writer.Put(out.DefineVariable<std::int16_t>("whole", {}, {}, {2}), true, std::int16_t{5});
  writer.EndStep();
  reader.BeginStep();
  const adios2::Variable<double> real = in.InquireVariable<double>("a");
  EXPECT_THAT(real.MinMax(), Pair(IsNan(), IsNan()));
  EXPECT_THAT(reader.BlocksInfo(real, 0).at(0).Min, IsNan());
  EXPECT_EQ(in.AvailableVariables().at("a").at("Max"), "nan");
  const adios2::Variable<std::int16_t> whole = in.InquireVariable<std::int16_t>("whole");
  EXPECT_THAT(whole.MinMax(), Pair(-32768, 32767));
  EXPECT_EQ(reader.BlocksInfo(whole, 0).at(0).Max, 32767);
}

TEST_F(Engine, StatisticsAreTrueAtTheEdges) {
  out.SetParameter("StatsLevel", "1");
  open();
  writer.BeginStep();
  writer.Put(array, true, double{NAN});
  writer.Put(out.DefineVariable<float>("infinite", {}, {}, {2}), true, INFINITY);
  writer.Put(out.DefineVariable<char>("letters", {}, {}, {3}), "bca");
  writer.Put(out.DefineVariable<char>("letter"), 'x');
  writer.EndStep();
  reader.BeginStep();
  EXPECT_THAT(in.InquireVariable<double>("a").MinMax(), Pair(IsNan(), IsNan()));
  EXPECT_THAT(in.InquireVariable<float>("infinite").MinMax(), Pair(INFINITY, INFINITY));
  EXPECT_THAT(in.InquireVariable<char>("letters").MinMax(), Pair('a', 'c'));
  EXPECT_THAT(in.InquireVariable<char>("letter").MinMax(), Pair('x', 'x'));
}

TEST_F(Engine, AStepSelectionMustNameTheStepInHand) {
  open();
  for (const double first : {0, 10}) {
    pass_step(first);
    reader.EndStep();
  }
  pass_step(20);
  adios2::Variable<double> seen = in.InquireVariable<double>("a");
  for (const std::size_t step : {1, 5}) {
    seen.SetStepSelection({step, 1});
    EXPECT_THAT([&] { get("a"); }, fails_with<std::invalid_argument>("only the step in hand"));
  }
  for (const std::size_t step : {0, 2}) {
    seen.SetStepSelection({step, 1});
    EXPECT_THAT(get("a"), ElementsAre(20, 21, 22, 23));
  }
}

TEST_F(Engine, StatisticsPassOverEmptyBlocks) {
  out.SetParameter("StatsLevel", "1");
  open();
  writer.BeginStep();
  writer.Put(array, std::vector<double>{3, 9, -1, 2}.data());
  array.SetSelection({{0}, {0}});
  writer.Put(array, static_cast<const double*>(nullptr));
  writer.EndStep();
  reader.BeginStep();
  EXPECT_EQ(in.InquireVariable<double>("a").MinMax(), std::pair(-1.0, 9.0));
}

TEST_F(Engine, BadSelectionsAreErrorsThatLeaveTheStepReadable) {
  open();
  pass_step();
  adios2::Variable<double> seen = in.InquireVariable<double>("a");
  std::vector<double> data(8);
  const auto read = [&] { reader.Get(seen, data.data(), Mode::Sync); };
  seen.SetSelection({{2}, {3}});
  EXPECT_THAT(read, fails_with("'a'"));
  seen.SetSelection({{0}, {4}});
  seen.SetMemorySelection({{2}, {5}});
  EXPECT_THAT(read, fails_with("memory selection"));
  seen.SetMemorySelection();
  seen.SetBlockSelection(1);
  EXPECT_THAT(read, fails_with("no block 1"));
  seen.SetBlockSelection(0);
  seen.SetStepSelection({0, 2});
  EXPECT_THAT(read, fails_with("one step at a time"));
  seen.SetStepSelection({0, 1});
  EXPECT_THAT([&] { reader.Get(in.DefineVariable<double>("own"), data.data()); },
              fails_with("'own' is not in step 0"));
  EXPECT_THAT(get("a"), ElementsAre(0, 1, 2, 3));
}

TEST_F(Engine, AJoinedArrayIsReadIntoGhostCellsInEitherOrder) {
  in = adios.DeclareIO("fortran", adios2::ArrayOrdering::ColumnMajor);
  in.SetEngine("sluice");
  open();
  adios2::Variable<int> rows = out.DefineVariable<int>("rows", {adios2::JoinedDim, 3}, {}, {1, 3});
  writer.BeginStep();
  for (const int row : {10, 20, 30}) writer.Put(rows, std::vector{row, row + 1, row + 2}.data());
  writer.EndStep();
  reader.BeginStep();
  adios2::Variable<int> seen = in.InquireVariable<int>("rows");
  seen.SetSelection({{1, 1}, {2, 2}});
  seen.SetMemorySelection({{1, 0}, {3, 2}});
  std::vector<int> data(6);
  reader.Get(seen, data.data(), Mode::Sync);
  EXPECT_THAT(data, ElementsAre(0, 21, 22, 0, 31, 32));
  seen.SetSelection({{1, 2}, {2, 2}});
  EXPECT_THAT([&] { reader.Get(seen, data.data()); }, fails_with("outside its shape"));
}

TEST_F(Engine, AStructKeepsAwkwardNamesAndIsNeverReadAsAnother) {
  open();
  const std::string field = "a \"quoted\" struct\\name";
  adios2::StructDefinition pair = out.DefineStruct("", 8);
  pair.AddField(field, 0, adios2::DataType::Int32, 2);
  adios2::VariableNT pairs = out.DefineStructVariable("pairs", pair, {2}, {1}, {1});
  std::array<std::int32_t, 4> data{1, 2};
  writer.BeginStep();
  writer.Put(pairs, data.data());
  writer.EndStep();
  reader.BeginStep();
  adios2::VariableNT seen = in.InquireStructVariable("pairs");
  EXPECT_EQ(seen.GetWriteStructDef().Name(0), field);
  EXPECT_THAT(reader.BlocksInfo(seen, 0).at(0).Start, ElementsAre(1));
  adios2::StructDefinition other = in.DefineStruct("other", 8);
  other.AddField(field, 0, adios2::DataType::Double);
  seen.SetReadStructDef(other);
  EXPECT_THAT([&] { reader.Get(seen, data.data()); }, fails_with("differs from the writer's"));
}

TEST_F(Engine, AStructNeedsItsReadDefinitionOnce) {
  open();
  adios2::StructDefinition single = out.DefineStruct("single", 4);
  single.AddField("x", 0, adios2::DataType::Int32);
  adios2::VariableNT records = out.DefineStructVariable("records", single, {1}, {0}, {1});
  for (const std::int32_t step : {0, 1}) {
    writer.BeginStep();
    writer.Put(records, &step);
    if (step == 1) writer.Put(array, true, 0.0);  // so the reader defines its variables anew
    writer.EndStep();
    reader.BeginStep();
    adios2::VariableNT seen = in.InquireStructVariable("records");
    std::int32_t record = -1;
    const auto read = [&] { reader.Get(seen, &record, Mode::Sync); };
    if (step == 0) {
      EXPECT_THAT(read, fails_with<std::logic_error>("SetReadStructDef"));
      EXPECT_EQ(record, -1);
      seen.SetReadStructDef(seen.GetWriteStructDef());
    }
    read();
    EXPECT_EQ(record, step);
    reader.EndStep();
  }
}

// Attributes

TEST_F(Engine, AnAttributeFromAfterTheLastStepComesWithTheEnd) {
  out.DefineAttribute<int>("early", 1);
  open();
  pass_step();
  reader.EndStep();
  out.RemoveAllAttributes();
  out.DefineAttribute<int>("late", 2);
  writer.Close();
  EXPECT_EQ(reader.BeginStep(), StepStatus::EndOfStream);
  EXPECT_THAT(in.AvailableAttributes(), ElementsAre(testing::Key("early"), testing::Key("late")));
  EXPECT_THAT(in.InquireAttribute<int>("late").Data(), ElementsAre(2));
}

TEST_F(Engine, AnAttributeMayGoAwayAloneOrChangeItsType) {
  in.DefineAttribute<int>("own", 1);
  out.DefineAttribute<int>("before open", 1);
  out.DefineAttribute<char>("retyped", 'c');
  open();
  pass_step();
  EXPECT_THAT(in.InquireAttribute<char>("retyped").Data(), ElementsAre('c'));
  EXPECT_EQ(in.AvailableAttributes().size(), 3);
  reader.EndStep();

  out.RemoveAttribute("before open");
  pass_step();
  EXPECT_FALSE(in.InquireAttribute<int>("before open"));
  reader.EndStep();

  out.RemoveAttribute("retyped");
  out.DefineAttribute<std::string>("retyped", "two");
  pass_step();
  EXPECT_THAT(in.InquireAttribute<std::string>("retyped").Data(), ElementsAre("two"));
  EXPECT_TRUE(in.InquireAttribute<int>("own"));
}

// Spans

std::string mapping_of(const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  std::ifstream maps("/proc/self/maps");
  std::uintptr_t first = 0;
  std::intptr_t minus_end = 0;
  for (std::string rest; maps >> std::hex >> first >> minus_end && std::getline(maps, rest);)
    if (first <= address && address < static_cast<std::uintptr_t>(-minus_end)) return rest;
  return {};
}

TEST_F(Engine, ASpanIsTheStagingRegion) {
  open();
  writer.BeginStep();
  auto span = writer.Put(array, true, 1.5);
  EXPECT_THAT(mapping_of(span.data()), HasSubstr("memfd:"));
  span[2] = 8;
  writer.EndStep();
  reader.BeginStep();
  EXPECT_THAT(get("a"), ElementsAre(1.5, 1.5, 8, 1.5));
}

TEST_F(Engine, SpansDoNotAliasWithinAStepAcrossStepsOrAfterARefusal) {
  open();
  EXPECT_THROW(writer.Put(array), std::logic_error);
  for (const std::size_t first_size : {1, 3}) {
    writer.BeginStep();
    array.SetSelection({{0}, {first_size}});
    auto first = writer.Put(array);
    array.SetSelection({{first_size}, {4 - first_size}});
    auto second = writer.Put(array);
    EXPECT_EQ(first.size(), first_size);
    EXPECT_EQ(second.size(), 4 - first_size);
    EXPECT_NE(first.data(), second.data());
    writer.EndStep();
  }
}

TEST_F(Engine, AVariableWithASpanMayBeRemovedBeforeEndStep) {
  open();
  writer.BeginStep();
  writer.Put(array, true, 2.0);
  out.RemoveAllVariables();
  writer.EndStep();
  reader.BeginStep();
  EXPECT_THAT(get("a"), ElementsAre(2, 2, 2, 2));
}

// Parameters

TEST_F(Engine, TheQueueTakesAnyNumberOfStepsByDefault) {
  open();
  for (int step = 0; step < 20; ++step) write_step();
  EXPECT_EQ(sluice::Observer(name, native).status().queue_depth, 20);
}

// These run apart from the others, where the host seems to have 64 MiB.
class SmallHost : public Engine {
 protected:
  static constexpr int steps = 24;

  void write_mebibytes() {
    const adios2::Variable<char> big = out.DefineVariable<char>("big", {}, {}, {1 << 20});
    for (int step = 0; step < steps; ++step) {
      writer.BeginStep();
      writer.Put(big, true, static_cast<char>(step));
      writer.EndStep();
    }
  }
};

TEST_F(SmallHost, AWriterWaitsForItsReaderAtAQuarterOfTheMemory) {
  open();
  sluice::Observer observer(name, native);
  std::future<void> writing = std::async(std::launch::async, [&] { write_mebibytes(); });
  while (observer.status().state != sluice::WriterState::blocked &&
         writing.wait_for(std::chrono::milliseconds(5)) == std::future_status::timeout) {
  }
  EXPECT_THAT(observer.status().queue_depth, testing::AllOf(testing::Ge(15), testing::Le(16)));
  for (int step = 0; step < steps; ++step) {
    reader.BeginStep();
    EXPECT_EQ(get<char>("big").back(), step);
    reader.EndStep();
  }
  writing.get();
}

TEST_F(SmallHost, AQueueLimitTakesThePlaceOfThatBound) {
  out.SetParameters({{"QueueLimit", "20"}, {"QueueFullPolicy", "Discard"}});
  open();
  write_mebibytes();
  EXPECT_EQ(sluice::Observer(name, native).status().queue_depth, 20);
}

TEST_F(Engine, SstsParametersKeepTheirMeaning) {
  out.SetParameters({{"QueueLimit", "1"}, {"QueueFullPolicy", "discard"}, {"verbose", "5"}});
  open();
  out.ClearParameters();
  write_step();
  write_step();
  EXPECT_EQ(sluice::Observer(name, native).status().counts.dropped, 1);
}

TEST_F(Engine, OnlyAKeyThatLooksMisspeltGetsAWarning) {
  out.SetParameters({{"MarshalMethod", "BP5"},
                     {"ControlTransport", "enet"},
                     {"Profile", "off"},
                     {"WANDataTransport", "sockets"},
                     {"NumAggregators", "4"},
                     {"QueueLimt", "1"}});
  const std::string log = stderr_of([&] { open(); });
  EXPECT_THAT(log,
              testing::EndsWith(
                  "sluice writer '" + name +
                  "': warning: the parameter 'QueueLimt' is ignored; did you mean QueueLimit?\n"));
  EXPECT_EQ(std::ranges::count(log, '\n'), 1);
}

TEST_F(Engine, ABadValueIsAnInvalidArgumentThatNamesItsKey) {
  for (const std::string key : {"AlwaysProvideLatestTimestep",
                                "CompressionMethod",
                                "CPCommPattern",
                                "DataTransport",
                                "FirstTimestepPrecious",
                                "MarshalMethod",
                                "OpenTimeoutSecs",
                                "QueueFullPolicy",
                                "QueueLimit",
                                "QueueMemoryLimit",
                                "ReaderShortCircuitReads",
                                "RegistrationMethod",
                                "RendezvousReaderCount",
                                "ReserveQueueLimit",
                                "SpecAutoNodeThreshold",
                                "SpeculativePreloadMode",
                                "StatsLevel",
                                "StepDistributionMode",
                                "UseOneTimeAttributes",
                                "verbose"}) {
    adios2::IO io = adios.DeclareIO(key);
    io.SetEngine("sluice");
    io.SetParameters({{"NetworkInterface", "lo"}, {"OpenTimeoutSecs", "0"}});
    io.SetParameter(key, "many");
    for (const Mode mode : {Mode::Write, Mode::Read})
      EXPECT_THAT([&] { io.Open(name, mode); },
                  fails_with<std::invalid_argument>(key == "verbose" ? "erbose" : key));
  }
}

TEST_F(Engine, GoodValuesOfIgnoredParametersPassInSilence) {
  out.SetParameters({{"MarshalMethod", "ffs"},
                     {"CompressionMethod", "ZFP"},
                     {"CPCommPattern", "Peer"},
                     {"SpeculativePreloadMode", "off"},
                     {"SpecAutoNodeThreshold", "-1"},
                     {"ReaderShortCircuitReads", "Yes"},
                     {"UseOneTimeAttributes", "off"}});
  EXPECT_THAT(stderr_of([&] { open(); }), IsEmpty());
}

TEST_F(Engine, OnlyAWriterNeedsTheInterfacesThatItsParametersName) {
  for (const char* key : {"NetworkInterface", "ControlInterface", "DataInterface"})
    in.SetParameter(key, "absent0");
  open();
  pass_step(1);
  EXPECT_THAT(get("a"), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT([&] { in.Open("other", Mode::Write); }, fails_with<std::invalid_argument>("absent0"));
}

TEST_F(Engine, TakesSstsPortRangeUnlessAParameterSaysOtherwise) {
  const auto endpoints = [](const std::string& stream) {
    return sluice::Observer(stream).endpoints();
  };
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment.
  setenv("ADIOS2_PORT_RANGE", "many", 1);
  EXPECT_THAT([&] { out.Open(name, Mode::Write); },
              fails_with<std::invalid_argument>("ADIOS2_PORT_RANGE"));
  setenv("ADIOS2_PORT_RANGE", "21000:21099", 1);
  writer = out.Open(name, Mode::Write);
  in.SetParameter("PortRange", "22000-22099");
  adios2::Engine other = in.Open("other_ports", Mode::Write);
  unsetenv("ADIOS2_PORT_RANGE");
  // NOLINTEND(concurrency-mt-unsafe)
  EXPECT_THAT(endpoints(name), testing::Each(testing::ContainsRegex(":210..$")));
  EXPECT_THAT(endpoints("other_ports"), testing::Each(testing::ContainsRegex(":220..$")));
  EXPECT_THAT(endpoints(name), testing::Not(testing::IsEmpty()));
  other.Close();
}

TEST_F(Engine, EachOfSstsTransportsIsAPreference) {
  const adios2::Params planes{{"WAN", "sockets"}, {"evpath", "sockets"}, {"RDMA", "shm"},
                              {"ib", "shm"},      {"fabric", "shm"},     {"UCX", "shm"},
                              {"mpi", "shm"},     {"daos", "shm"},       {"sockets", "sockets"}};
  in.SetParameter("Verbose", "1");
  for (const auto& [transport, plane] : planes) {
    for (adios2::IO io : {out, in}) io.SetParameter("DataTransport", transport);
    open();
    pass_step();
    EXPECT_THAT(stderr_of([&] { get("a"); }), HasSubstr("over " + plane)) << transport;
    reader.Close();
    writer.Close();
  }
}

TEST_F(Engine, UnderScreenTheReaderTakesTheWritersLineFromStandardInput) {
  for (adios2::IO io : {out, in}) io.SetParameter("RegistrationMethod", "Screen");
  std::istringstream typed(stderr_of([&] { writer = out.Open(name, Mode::Write); }));
  std::streambuf* keyboard = std::cin.rdbuf(typed.rdbuf());
  EXPECT_NO_THROW(reader = in.Open(name, Mode::Read));
  std::cin.rdbuf(keyboard);
  pass_step();
}

// With Sluice's own API at the other end

TEST_F(Engine, ASluiceReaderSeesPlainVariables) {
  writer = out.Open(name, Mode::Write);
  sluice::Reader plain(name, native);
  write_step(1);
  ASSERT_EQ(plain.begin_step(), sluice::StepStatus::ok);
  ASSERT_EQ(plain.variables().size(), 1);
  EXPECT_THAT(plain.variable("a").tag, IsEmpty());
  EXPECT_EQ(plain.view<double>("a", 0)[3], 4);
  plain.close();
}

TEST_F(Engine, TheStatisticsAreAuxiliaryToASluiceReader) {
  out.SetParameter("StatsLevel", "1");
  writer = out.Open(name + ".sst", Mode::Write);
  sluice::Reader plain(name + ".sst", native);
  write_step();
  ASSERT_EQ(plain.begin_step(), sluice::StepStatus::ok);
  EXPECT_FALSE(plain.variable("a").auxiliary);
  EXPECT_TRUE(plain.variable("a#min-max").auxiliary);
  plain.close();
}

TEST_F(Engine, ALongDoubleOfAnotherFormatIsNeverReadAsThisOne) {
  sluice::Writer plain(name, native);
  reader = in.Open(name, Mode::Read);
  const sluice::Type foreign{sluice::Element::long_double, 16, 106};
  const std::vector<std::byte> bytes(foreign.size);
  const Dims one{1};
  plain.begin_step();
  plain.put({.name = "array", .kind = sluice::Kind::local_array, .type = foreign, .count = one},
            bytes);
  plain.put({.name = "value", .kind = sluice::Kind::value, .type = foreign}, bytes);
  plain.set_attribute({"attribute", foreign, false, bytes, {}});
  plain.put_value("own", 2.5L);
  plain.end_step();
  reader.BeginStep();
  for (const char* variable : {"array", "value"}) {
    EXPECT_THAT([&] { get<long double>(variable); }, fails_with("106-bit significand"));
    EXPECT_TRUE(std::isnan(in.InquireVariable<long double>(variable).Max()));
  }
  EXPECT_FALSE(in.InquireAttribute<long double>("attribute"));
  EXPECT_THAT(get<long double>("own"), ElementsAre(2.5L));
  reader.Close();
  plain.close();
}

TEST_F(Engine, AStructSaysWhichFormatItsLongDoublesHave) {
  writer = out.Open(name, Mode::Write);
  sluice::Reader tap(name, native);
  adios2::StructDefinition wide = out.DefineStruct("wide", sizeof(long double));
  wide.AddField("x", 0, adios2::DataType::LongDouble);
  const long double x = 2.5L;
  const Dims one{1};
  adios2::VariableNT records = out.DefineStructVariable("records", wide, {}, {}, one);
  writer.BeginStep();
  writer.Put(records, static_cast<const void*>(&x));
  writer.EndStep();
  ASSERT_EQ(tap.begin_step(), sluice::StepStatus::ok);
  const sluice::Variable sent = tap.variable("records");
  tap.close();
  ASSERT_THAT(sent.tag, testing::EndsWith(" long-double " + std::to_string(LDBL_MANT_DIG)));

  sluice::Writer plain(name + "-relayed", native);
  reader = in.Open(name + "-relayed", Mode::Read);
  const std::string foreign_tag = sent.tag.substr(0, sent.tag.rfind(' ')) + " 106";
  plain.begin_step();
  for (const auto& [variable, tag] :
       {std::pair("own", sent.tag), std::pair("foreign", foreign_tag)})
    plain.put({.name = variable, .kind = sent.kind, .type = sent.type, .count = one, .tag = tag},
              std::as_bytes(std::span(&x, 1)));
  plain.end_step();
  reader.BeginStep();
  const auto read = [&](const char* variable) {
    adios2::VariableNT seen = in.InquireStructVariable(variable);
    seen.SetReadStructDef(wide);
    long double element = 0;
    reader.Get(seen, static_cast<void*>(&element), Mode::Sync);
    return element;
  };
  EXPECT_THAT([&] { read("foreign"); }, fails_with("106-bit significand"));
  EXPECT_EQ(read("own"), x);
  reader.Close();
  plain.close();
}

TEST_F(Engine, ASluiceWritersRecordsAreStructsOfBytes) {
  sluice::Writer plain(name, native);
  reader = in.Open(name, Mode::Read);
  const std::array<std::byte, 3> record{std::byte{1}, std::byte{2}, std::byte{3}};
  const Dims one{1};
  plain.begin_step();
  for (const char* tag : {"", "theirs", "adios2 joined 5 1 0", "adios2 struct \"cut"})
    plain.put({.name = std::string("tag ") + tag,
               .kind = sluice::Kind::local_array,
               .type = sluice::type_of<decltype(record)>,
               .count = one,
               .tag = tag},
              record);
  plain.set_attribute("record", record);
  plain.end_step();
  reader.BeginStep();
  adios2::StructDefinition colour = in.DefineStruct("colour", 3);
  colour.AddField("rgb", 0, adios2::DataType::Int8, 3);
  for (const char* tag : {"", "theirs", "adios2 joined 5 1 0", "adios2 struct \"cut"}) {
    adios2::VariableNT seen = in.InquireStructVariable(std::string("tag ") + tag);
    EXPECT_EQ(seen.GetWriteStructDef().ElementCount(0), 3);
    std::array<std::byte, 3> data{};
    seen.SetReadStructDef(in.DefineStruct("too small", 2));
    EXPECT_THAT([&] { reader.Get(seen, data.data()); }, fails_with("differs from the writer's"));
    seen.SetReadStructDef(colour);
    reader.Get(seen, data.data(), Mode::Sync);
    EXPECT_EQ(data, record);
  }
  EXPECT_THAT(in.InquireAttribute<std::uint8_t>("record").Data(), ElementsAre(1, 2, 3));
  reader.Close();
  plain.close();
}

}  // namespace
