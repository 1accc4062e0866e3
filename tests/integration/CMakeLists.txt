# One CTest entry for each file, such as integration.connect.test_scan. A glob cannot omit a new file.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS test_files)
  string(REGEX REPLACE "/(.*)\\.py" ".\\1" name integration.${file})
  loopcat_add_pytest(${name} ${file})
endforeach()
