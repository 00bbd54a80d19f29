add_subdirectory(render)

# The library for other programs. It does not link core.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(litefit_client STATIC ${sources})
target_include_directories(litefit_client
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(litefit_client PUBLIC cxx_std_17)
target_link_libraries(litefit_client
  PUBLIC litefit_service absl::statusor absl::strings absl::time
  PRIVATE $<BUILD_INTERFACE:litefit_settings> ZLIB::ZLIB)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cc)
list(FILTER sources EXCLUDE REGEX /main.cc$)
add_library(litefit_cli STATIC ${sources})
target_link_libraries(litefit_cli
  PUBLIC litefit_client litefit_core litefit_render
  PRIVATE CLI11::CLI11 litefit_settings)
# The parser runs once, and takes far longer to optimise than to run.
set_source_files_properties(cli/flags.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(litefit cli/main.cc)
target_link_libraries(litefit PRIVATE litefit_cli litefit_settings)

if(SKBUILD OR LITEFIT_BUILD_TESTS)
  add_subdirectory(python)
endif()
