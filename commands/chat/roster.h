#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "reactor/buffer/slice.h"

namespace commands::chat {

class Member;

// A case-insensitive map from nick to member.
class Roster {
 public:
  // Requires that `nick` is unused.
  void add(const std::string& nick, Member& member);
  void remove(std::string_view nick);
  // Returns null if `nick` is unused.
  Member* find(std::string_view nick) const;
  // Returns an unused "guestN". N never repeats.
  std::string generate_guest_nick();

  // Returns the reply to /who, one slice per line. It is cached until the next add() or remove().
  const std::vector<reactor::Slice>& get_who_reply();

 private:
  struct Entry {
    std::string nick;
    Member* member;
  };

  // Keyed by the nick in lower case.
  std::map<std::string, Entry> entries_;
  std::vector<reactor::Slice> who_reply_;
  std::uint64_t last_guest_number_ = 0;
};

}  // namespace commands::chat
