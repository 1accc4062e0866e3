#include "commands/chat/roster.h"

#include <fmt/core.h>

#include <cassert>
#include <utility>

#include "commands/chat/protocol.h"
#include "commands/common/text/strings.h"

namespace commands::chat {

void Roster::add(const std::string& nick, Member& member) {
  assert(!find(nick));
  entries_.emplace(to_lower(nick), Entry{nick, &member});
  who_reply_.clear();
}

void Roster::remove(std::string_view nick) {
  entries_.erase(to_lower(nick));
  who_reply_.clear();
}

Member* Roster::find(std::string_view nick) const {
  const auto entry = entries_.find(to_lower(nick));
  return entry == entries_.end() ? nullptr : entry->second.member;
}

std::string Roster::generate_guest_nick() {
  for (;;) {
    std::string nick = fmt::format("guest{}", ++last_guest_number_);
    if (!find(nick)) return nick;
  }
}

const std::vector<reactor::Slice>& Roster::get_who_reply() {
  if (!who_reply_.empty()) return who_reply_;
  const std::string prefix = fmt::format("* {} {}", entries_.size(), kMemberListNotice);
  std::string line = prefix;
  const auto finish_line = [&] { who_reply_.push_back(reactor::Slice::copy_of(std::exchange(line, prefix) + '\n')); };
  for (const auto& [key, entry] : entries_) {
    if (line.size() + 1 + entry.nick.size() >= kMaxLineBytes) finish_line();
    line.append(" ").append(entry.nick);
  }
  finish_line();
  return who_reply_;
}

}  // namespace commands::chat
