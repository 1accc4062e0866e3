// Writes the man pages and the completions. The build targets `generate` and `check-generated` run it.

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "cli/command_table.h"
#include "cli/completion/scripts.h"
#include "cli/help/man_pages.h"

namespace {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
  std::ifstream file;
  file.exceptions(std::ios::failbit);
  file.open(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path);
  file << text;
  file.close();
}

void generate_files(const fs::path& template_path, const fs::path& output_directory) {
  const commands::CommandTable table = cli::get_commands();
  write_file(output_directory / "man/loopcat.1", cli::format_overview_page(read_file(template_path), table));
  for (const commands::CommandInfo& info : table) {
    write_file(output_directory / fmt::format("man/loopcat-{}.1", info.name), cli::format_command_page(info));
  }
  for (const cli::Shell& shell : cli::kShells) {
    write_file(output_directory / "completions" / shell.file_name, shell.generate_script(table));
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3)
      throw std::invalid_argument("expected two arguments: the path of loopcat.1.in, and the output directory");
    generate_files(argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "loopcat-generate: {}\n", error.what());
    return 1;
  }
}
