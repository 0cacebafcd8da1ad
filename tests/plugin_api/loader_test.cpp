#include "plugin_api/host/loader.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <fstream>

namespace sluice::host {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

fs::path misfit(const std::string& name) { return MISFIT_DIR "/libmisfit_" + name + ".so"; }

template <class Load>
std::string refusal_of(Load load) {
  try {
    load();
  } catch (const plugin::Failure& failure) {
    EXPECT_EQ(failure.status(), SLUICE_UNAVAILABLE);
    return failure.what();
  }
  return "it was loaded";
}

class Loader : public testing::Test {
 protected:
  Loader() {
    std::string name = fs::temp_directory_path() / "sluice-loader-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("mkdtemp failed");
    folder_ = name;
  }
  ~Loader() override { fs::remove_all(folder_); }

  static void expect_refusal(const fs::path& file, const std::string& reason) {
    EXPECT_THAT(refusal_of([&] { load_file(file); }),
                AllOf(HasSubstr(file.string()), HasSubstr(reason)));
  }

  fs::path folder_;
};

TEST_F(Loader, RefusesAMissingFile) { expect_refusal(folder_ / "absent.so", "No such file"); }

TEST_F(Loader, RefusesText) {
  std::ofstream(folder_ / "notes.so") << std::string(200, 'x');
  expect_refusal(folder_ / "notes.so", "invalid ELF header");
}

TEST_F(Loader, RefusesALibraryThatIsNoPlugin) {
  expect_refusal(misfit("stranger"), "is not a Sluice plugin");
}

TEST_F(Loader, NamesAMissingDependency) { expect_refusal(misfit("orphan"), "libmisfit_absent.so"); }

TEST_F(Loader, NamesAnotherMajorVersion) {
  expect_refusal(misfit("version_2"), "version 2 of the plugin ABI, and this Sluice has version 1");
}

TEST_F(Loader, RefusesANullTable) { expect_refusal(misfit("no_table"), "returned no table"); }

TEST_F(Loader, NamesTheSlotThatAShortTableLacks) {
  expect_refusal(misfit("short_table"), "lacks the required slot poll");
}

TEST_F(Loader, TakesTheFrontOfANewerTable) {
  const Plugin plugin = load_file(misfit("long_table"));
  EXPECT_GT(plugin.table.size, sizeof(sluice_plugin));
  EXPECT_NE(plugin.table.survey, nullptr);
}

TEST_F(Loader, PutsSignalHandlersBackAndKeepsSignalsForThem) {
  static volatile std::sig_atomic_t caught = 0;
  const auto own = +[](int number) { caught = number; };
  ASSERT_EQ(std::signal(SIGTERM, own), SIG_DFL);
  load_file(misfit("hijacker"));
  EXPECT_EQ(caught, SIGTERM);
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), own);
}

TEST_F(Loader, PassesOverABadFileForALaterOne) {
  fs::copy_file(misfit("version_2"), folder_ / "libsluice_plane_sockets.so");
  const Plugin plugin = load_plane("sockets", {folder_ / "absent", folder_, SLUICE_PLANE_DIR});
  EXPECT_EQ(plugin.name, "sockets");
  EXPECT_EQ(plugin.file.parent_path(), SLUICE_PLANE_DIR);
}

TEST_F(Loader, GivesTheReasonForEachFileItSkipped) {
  fs::create_directory(folder_ / "second");
  fs::copy_file(misfit("version_2"), folder_ / "libsluice_plane_odd.so");
  fs::copy_file(misfit("no_table"), folder_ / "second/libsluice_plane_odd.so");
  EXPECT_THAT(refusal_of([&] {
                load_plane("odd", {folder_, folder_ / "second"});
              }),
              AllOf(HasSubstr("version 2"), HasSubstr("no table")));
}

TEST_F(Loader, SaysWhereItLooked) {
  EXPECT_EQ(refusal_of([&] { load_plane("odd", {folder_}); }),
            "there is no libsluice_plane_odd.so in " + folder_.string());
}

TEST_F(Loader, ListsPlanesByTheirFileNames) {
  for (const char* name :
       {"libsluice_plane_b.so", "libsluice_plane_a.so", "libother.so", "libsluice_plane_c.so.bak"})
    std::ofstream(folder_ / name).put('x');
  EXPECT_THAT(installed_planes({folder_, folder_ / "absent", folder_}),
              testing::ElementsAre("a", "b"));
}

}  // namespace
}  // namespace sluice::host
