find_package(GTest CONFIG REQUIRED)

# Builds every .cc file under the given folders into one GoogleTest program.
function(litefit_add_tests name)
  cmake_parse_arguments(arg "" "" "FOLDERS;LIBRARIES" ${ARGN})
  list(TRANSFORM arg_FOLDERS APPEND /*.cc)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} litefit_settings GTest::gmock_main)
  # Optimising test bodies would double their build time and gain nothing.
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} PRIVATE ${LITEFIT_COMMON_HEADERS} <gmock/gmock.h>)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

add_library(litefit_text_ir STATIC text_ir/parse.cc text_ir/scanner.cc)
target_link_libraries(litefit_text_ir PUBLIC litefit_core PRIVATE litefit_settings)

litefit_add_tests(core_test FOLDERS core LIBRARIES litefit_text_ir)
litefit_add_tests(render_test FOLDERS render LIBRARIES litefit_render)

add_executable(kernel_probe kernels/probe.cc)
target_link_libraries(kernel_probe PRIVATE litefit_core litefit_settings)
add_executable(rewrite_each sweep/rewrite_each.cc)
target_link_libraries(rewrite_each PRIVATE litefit_core litefit_settings)

target_link_libraries(core_test PRIVATE litefit_tensorflow_messages)

# The format's tests make their files from JSON and the schema's text.
find_package(FlatBuffers CONFIG REQUIRED)
target_link_libraries(core_test PRIVATE litefit_tflite_schema flatbuffers::flatbuffers_shared)
set_property(SOURCE core/tflite/test_files.cc core/tflite/writer_test.cc
                    core/saved_model/freeze_test.cc core/rewrites/docs_test.cc
             APPEND PROPERTY COMPILE_DEFINITIONS LITEFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
litefit_add_tests(service_test FOLDERS client server LIBRARIES litefit_cli litefit_server)

# The benchmarks' baselines.
add_executable(litefit-echo EXCLUDE_FROM_ALL bench/echo.cc)
target_link_libraries(litefit-echo PRIVATE litefit_client litefit_settings)

# So that the linter knows how to compile the example.
add_executable(client_example EXCLUDE_FROM_ALL ../docs/examples/cmake/fit.cc)
target_link_libraries(client_example PRIVATE litefit_client litefit_settings)
add_subdirectory(fuzz)
