cmake_minimum_required(VERSION 3.25)
project(litefit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Rewrites .tflite models so that they run wholly and rightly on the GPU")

option(LITEFIT_BUILD_TESTS "Build the tests" ON)
option(LITEFIT_BUILD_SERVER "Build the server and the packages. The tests need them" ON)
option(LITEFIT_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache passes over precompiled headers without these two settings.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

include(GNUInstallDirs)
find_package(absl CONFIG)
if(NOT absl_FOUND)
  message(FATAL_ERROR "Libraries are missing. On Debian 12, deploy/install.sh installs them all.")
endif()
find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)

# Every hand-written target links this privately.
add_library(litefit_settings INTERFACE)
target_include_directories(litefit_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(litefit_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-sign-compare
  $<$<BOOL:${LITEFIT_WERROR}>:-Werror>)
# When it optimises, GCC 12 gives these falsely for Abseil's and the standard containers.
target_compile_options(litefit_settings INTERFACE
  "$<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:Release,RelWithDebInfo>>:-Wno-array-bounds;-Wno-maybe-uninitialized;-Wno-restrict;-Wno-stringop-overflow;-Wno-stringop-overread>")
target_compile_definitions(litefit_settings INTERFACE LITEFIT_VERSION="${PROJECT_VERSION}")

# Parsing these takes longer than compiling most files.
set(LITEFIT_COMMON_HEADERS
  <algorithm> <functional> <map> <memory> <optional> <span> <string> <variant> <vector>
  <absl/algorithm/container.h> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/container/inlined_vector.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
  <absl/strings/str_join.h> <google/protobuf/message.h> <google/protobuf/repeated_field.h>)

add_subdirectory(proto)
add_subdirectory(core)
add_subdirectory(client)
if(LITEFIT_BUILD_SERVER)
  add_subdirectory(server)
  include(deploy/package/install.cmake)
endif()

if(LITEFIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
