#include "cli/command_table.h"

#include <algorithm>
#include <vector>

#include "cli/completion_command.h"

namespace cli {

commands::CommandTable get_commands() {
  static const auto table = [] {
    std::vector rows(std::from_range, commands::get_registered_commands());
    rows.push_back({"completion", commands::create_command<CompletionParser>});
    return rows;
  }();
  return table;
}

const commands::CommandInfo* find_command(std::string_view name) {
  const commands::CommandTable table = get_commands();
  const auto found = std::ranges::find(table, name, &commands::CommandInfo::name);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace cli
