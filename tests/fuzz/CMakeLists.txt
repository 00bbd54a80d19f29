add_library(litefit_fuzz STATIC mutator.cc on_demand.cc properties.cc stream.cc)
target_link_libraries(litefit_fuzz
  PUBLIC litefit_core
  PRIVATE litefit_client litefit_render litefit_server litefit_settings litefit_text_ir
          ZLIB::ZLIB)

litefit_add_tests(mutation_test FOLDERS quick LIBRARIES litefit_fuzz)
target_compile_definitions(mutation_test PRIVATE LITEFIT_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")

# These link only in the Clang build that run.sh makes.
foreach(name reader rewrite container stream)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL fuzzer.cc)
  target_link_libraries(${name}_fuzzer PRIVATE litefit_fuzz litefit_settings)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(${name}_fuzzer PRIVATE LITEFIT_FUZZER="${name}")
endforeach()

# A model in a zip archive may start at any byte. It is read in place, which x86-64 and ARM64 allow.
if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
  file(GLOB readers ${PROJECT_SOURCE_DIR}/core/tflite/*.cc)
  set_source_files_properties(${readers} TARGET_DIRECTORY litefit_core
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=alignment)
endif()
