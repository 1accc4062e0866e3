# The layers, from the bottom up. A layer includes only those in its DEPENDS, and theirs.

loopcat_add_layer(common
  SOURCES text.cpp
  DEPENDS commands)

loopcat_add_layer(help
  SOURCES descriptions.cpp help_text.cpp man_pages.cpp
  DEPENDS cli/common)
target_compile_definitions(cli_help PRIVATE
  LOOPCAT_VERSION="${PROJECT_VERSION}" LOOPCAT_DESCRIPTION="${PROJECT_DESCRIPTION}")

loopcat_add_layer(completion
  SOURCES bash.cpp fish.cpp value_hints.cpp zsh.cpp
  DEPENDS cli/common)

# main.cpp and generate.cpp belong to this layer too. Each is the main() of a program.
loopcat_add_layer(.
  SOURCES argument_parser.cpp command_line.cpp command_suggestion.cpp command_table.cpp completion_command.cpp
    psk_arguments.cpp redaction.cpp suggestion.cpp
  DEPENDS cli/help cli/completion)
target_link_libraries(cli PRIVATE CLI11::CLI11)
