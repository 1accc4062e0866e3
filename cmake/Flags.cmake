add_library(warnings INTERFACE)
target_compile_options(warnings INTERFACE -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion
  -Wno-missing-field-initializers $<$<BOOL:${LOOPCAT_WERROR}>:-Werror>)

# The same for every preset, so that the portable binary differs from the release binary only in how it is linked.
add_compile_options(-fPIE -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # By default clang uses the system's libstdc++, which may be older than that of the g++ on the PATH.
  execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET libgcc PARENT_PATH gcc_directory)
  add_compile_options(--gcc-install-dir=${gcc_directory})
  add_link_options(--gcc-install-dir=${gcc_directory})
endif()

if(LOOPCAT_SANITIZE)
  add_compile_options(-fsanitize=${LOOPCAT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # -fsanitize=vptr opens a pipe, and reports false positives under EMFILE.
  add_compile_options(-fno-sanitize=vptr)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${LOOPCAT_SANITIZE})
elseif(NOT LOOPCAT_PORTABLE)
  # The compiler's runtime may be newer than the system's, and a package can depend only on the system's. With
  # -static-pie, these options would make GCC link the shared libc.
  add_link_options(-static-libstdc++ -static-libgcc)
endif()
