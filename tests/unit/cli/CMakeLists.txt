loopcat_add_unit_tests(cli
  command_line_test.cpp
  generated_text_test.cpp
)
