find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

if(LOOPCAT_PORTABLE)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  set(OPENSSL_USE_STATIC_LIBS ON)
endif()

# No library's path is cached, so that changing LOOPCAT_PORTABLE takes effect in an existing build directory.
unset(OPENSSL_SSL_LIBRARY CACHE)
unset(OPENSSL_CRYPTO_LIBRARY CACHE)
find_package(OpenSSL 3 REQUIRED)
find_library(READLINE readline REQUIRED NO_CACHE)
find_library(TINFO tinfo REQUIRED NO_CACHE)
find_library(UTF8PROC utf8proc REQUIRED NO_CACHE)
find_library(XXHASH xxhash REQUIRED NO_CACHE)
find_library(ZSTD zstd REQUIRED NO_CACHE)

# Debian has no static fmt, and its shared one needs the system's libstdc++. As a header-only library, fmt takes 6 s to
# compile in every file. So GCC compiles its inline functions once, into an archive. The archive lacks the locale
# templates that <fmt/chrono.h> needs; use format_time().
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  file(CONFIGURE OUTPUT fmt.cpp CONTENT "#include <fmt/format.h>\n")
  add_library(fmt STATIC ${PROJECT_BINARY_DIR}/fmt.cpp)
  target_link_libraries(fmt PRIVATE $<COMPILE_ONLY:fmt::fmt-header-only>)
  target_compile_options(fmt PRIVATE -fkeep-inline-functions)
else()
  add_library(fmt INTERFACE)
  target_link_libraries(fmt INTERFACE fmt::fmt)
endif()
