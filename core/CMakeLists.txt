include(base/messages.cmake)
include(tflite/schema.cmake)
include(containers/schema.cmake)

find_library(ISAL_LIBRARY isal REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(litefit_core STATIC ${sources})
target_link_libraries(litefit_core
  PUBLIC litefit_messages absl::flat_hash_map absl::flat_hash_set absl::inlined_vector
         absl::statusor absl::str_format absl::strings
  PRIVATE ${ISAL_LIBRARY} flatbuffers::flatbuffers litefit_container_schema litefit_settings
          litefit_tensorflow_messages litefit_tflite_schema ZLIB::ZLIB)
# At -O2 GCC leaves the loops over constants scalar.
target_compile_options(litefit_core PRIVATE -ftree-vectorize)
target_precompile_headers(litefit_core PRIVATE ${LITEFIT_COMMON_HEADERS})
