// The contact file, and the one word that stands for it on the screen. Nothing is dialed.
#include "control/rendezvous/contact.hpp"

#include "tests/fuzz/errors.hpp"

namespace sluice::fuzz {

std::vector<std::string> seeds() {
  const control::Contact contact{
      "run", "node1", 77, {{"127.0.0.1", 4000}, {"::1", 65535}}, {std::byte{1}}, {std::byte{2}}};
  return {to_json(contact), to_word(contact)};
}

void test_one(Input input) {
  for (const auto parse : {control::contact_from_json, control::contact_from_word}) {
    control::Contact contact;
    if (!accepts({ErrorCode::contact_file, ErrorCode::incompatible},
                 [&] { contact = parse(text_of(input)); }))
      continue;
    expect(!contact.endpoints.empty(), "a contact leads somewhere");
    expect(control::contact_from_word(to_word(contact)) == contact,
           "a contact can be written again");
  }
}

}  // namespace sluice::fuzz
