#pragma once

#include <array>
#include <string>
#include <string_view>

#include "commands/command.h"

namespace cli {

std::string generate_bash_script(commands::CommandTable table);
std::string generate_zsh_script(commands::CommandTable table);
std::string generate_fish_script(commands::CommandTable table);

// A shell that has a completion script.
struct Shell {
  std::string_view name;
  // The name of the script in completions/.
  std::string_view file_name;
  std::string (*generate_script)(commands::CommandTable table);
};

inline constexpr std::array kShells{Shell{"bash", "loopcat.bash", generate_bash_script},
                                    Shell{"zsh", "_loopcat", generate_zsh_script},
                                    Shell{"fish", "loopcat.fish", generate_fish_script}};

}  // namespace cli
