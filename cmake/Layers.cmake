# Parsing these headers is half the compile time of most files, so every layer reuses one precompiled header.
set(STANDARD_HEADERS <algorithm> <atomic> <chrono> <condition_variable> <deque> <expected> <filesystem> <functional>
  <list> <map> <memory> <mutex> <optional> <ranges> <set> <span> <string> <thread> <variant> <vector> <fmt/format.h>)
file(CONFIGURE OUTPUT standard_headers.cpp CONTENT "")
add_library(standard_headers OBJECT ${PROJECT_BINARY_DIR}/standard_headers.cpp)
target_link_libraries(standard_headers PRIVATE fmt warnings)
target_precompile_headers(standard_headers PRIVATE ${STANDARD_HEADERS})

# loopcat_add_layer(DIRECTORY SOURCES FILE... [DEPENDS LAYER...] [LIBRARIES LIBRARY...])
#
# Adds a static library of the SOURCES in DIRECTORY. A layer is named by its path, such as reactor/loop, and its target
# is reactor_loop. scripts/check-layers fails if a layer includes a header that DEPENDS does not provide.
function(loopcat_add_layer directory)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;DEPENDS;LIBRARIES")
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${directory})
  string(REGEX REPLACE "/$" "" path ${path})
  string(REPLACE / _ target ${path})
  list(TRANSFORM layer_SOURCES PREPEND ${directory}/)
  list(TRANSFORM layer_DEPENDS REPLACE / _)

  add_library(${target} STATIC ${layer_SOURCES})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC ${layer_DEPENDS} ${layer_LIBRARIES} PRIVATE warnings)
  target_precompile_headers(${target} REUSE_FROM standard_headers)
endfunction()
