file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(litefit_render STATIC ${sources})
target_link_libraries(litefit_render
  PUBLIC litefit_messages
  PRIVATE litefit_core litefit_settings absl::str_format absl::strings)
target_precompile_headers(litefit_render PRIVATE ${LITEFIT_COMMON_HEADERS})
