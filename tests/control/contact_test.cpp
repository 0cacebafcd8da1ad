#include <fstream>

#include "control/rendezvous/contact_file.hpp"
#include "tests/support/unit.hpp"

namespace sluice::test {
namespace {

using control::Contact;
using control::ContactFile;

// Format 1, as users have it on disk.
constexpr std::string_view stored_contact =
    R"({"endpoints":["tcp://127.0.0.1:5000","tcp://[::1]:5001"],"format":1,"host":"node7","pid":42,)"
    R"("protocol":2,"run":"r","secret":"AgAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",)"
    R"("server_key":"AQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"})"
    "\n";

Contact sample_contact() {
  return {"r", "node7", 42, {{"127.0.0.1", 5000}, {"::1", 5001}}, {std::byte{1}}, {std::byte{2}}};
}

std::string edited(std::string_view from, std::string_view to) {
  std::string text(stored_contact);
  return text.replace(text.find(from), from.size(), to);
}

TEST(Contact, KeepsItsFormat) {
  EXPECT_EQ(control::contact_from_json(stored_contact), sample_contact());
  EXPECT_EQ(to_json(sample_contact()), stored_contact);
  EXPECT_EQ(control::contact_from_json(edited("{", "{\"later\": [1],\r\n")), sample_contact());
}

TEST(Contact, IsOneWordForAShell) {
  const std::string word = to_word(sample_contact());
  EXPECT_THAT(word, testing::MatchesRegex("[A-Za-z0-9_-]+"));
  EXPECT_EQ(control::contact_from_word(word), sample_contact());
}

TEST(Contact, SaysWhatIsWrongWithIt) {
  const auto refused = [](ErrorCode code, const char* cause, const std::string& text) {
    return fails_with(code, cause, [&] { control::contact_from_json(text); });
  };
  constexpr ErrorCode bad = ErrorCode::contact_file;
  EXPECT_TRUE(refused(bad, "empty", ""));
  EXPECT_TRUE(refused(bad, "cut short", std::string(stored_contact.substr(0, 150))));
  EXPECT_TRUE(refused(bad, "cut short", std::string(100'000, '[')));
  EXPECT_TRUE(refused(bad, "'pid'", edited("42", "\"42\"")));
  EXPECT_TRUE(refused(bad, "'secret'", edited("AgAA", "")));
  EXPECT_TRUE(refused(bad, "tcp://IP:PORT", edited("tcp://127.0.0.1", "ipc://127.0.0.1")));
  EXPECT_TRUE(refused(bad, "tcp://IP:PORT", edited("127.0.0.1", "example")));
  EXPECT_TRUE(refused(bad, "tcp://IP:PORT", edited("5000", "70000")));
  EXPECT_TRUE(
      refused(ErrorCode::incompatible, "newer format", edited("\"format\":1", "\"format\":2")));
  EXPECT_TRUE(refused(ErrorCode::incompatible, "newer protocol",
                      edited("\"protocol\":2", "\"protocol\":3")));
}

class ContactFileTest : public testing::Test {
 protected:
  static bool silent(const Contact& /*contact*/) { return false; }
  static bool answers(const Contact& /*contact*/) { return true; }

  ScratchFolder folder_;
  std::filesystem::path path_ = folder_.path() / "heat.sluice";
};

TEST_F(ContactFileTest, HasItsModeAndLeavesNothingBehind) {
  {
    const ContactFile file(path_, sample_contact(), 0640, &silent);
    EXPECT_EQ(status(path_).permissions(), std::filesystem::perms{0640});
    EXPECT_EQ(control::read_contact_file(path_), sample_contact());
  }
  EXPECT_TRUE(is_empty(folder_.path()));
}

TEST_F(ContactFileTest, AFrozenWritersLockKeepsItsName) {
  const ContactFile first(path_, sample_contact(), 0600, &silent);
  EXPECT_TRUE(fails_with(ErrorCode::name_in_use, "pid 42 on node7",
                         [&] { ContactFile(path_, {}, 0600, &silent); }));
  EXPECT_EQ(control::read_contact_file(path_), sample_contact());
}

TEST_F(ContactFileTest, WithoutALockTheWriterIsAsked) {
  std::ofstream(path_) << edited("node7", "other");
  EXPECT_TRUE(fails_with(ErrorCode::name_in_use, "on other",
                         [&] { ContactFile(path_, {}, 0600, &answers); }));
  const ContactFile successor(path_, sample_contact(), 0600, &silent);
  EXPECT_EQ(control::read_contact_file(path_), sample_contact());
}

TEST_F(ContactFileTest, DoesNotRemoveASuccessorsFile) {
  std::optional<ContactFile> first(std::in_place, path_, sample_contact(), 0600, &silent);
  remove(path_);
  const ContactFile second(path_, sample_contact(), 0600, &silent);
  first.reset();
  EXPECT_TRUE(exists(path_));
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("Température 温度"), "Température 温度");
  EXPECT_EQ(printable(std::string_view("\x1b[2J\n\0", 6)), R"(\x1b[2J\x0a\x00)");
  EXPECT_EQ(printable("\xc2\x9b \xff \xe2\x82"), R"(\xc2\x9b \xff \xe2\x82)");
}

}  // namespace
}  // namespace sluice::test
