# The options and the report. They need no gRPC, so that core can use them.
add_library(litefit_messages STATIC
  litefit/v1/analysis_report.proto
  litefit/v1/freeze.proto
  litefit/v1/options.proto
  litefit/v1/ranges.proto
  litefit/v1/report.proto
  litefit/v1/rewrite_report.proto)
protobuf_generate(TARGET litefit_messages IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(litefit_messages SYSTEM
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(litefit_messages PUBLIC protobuf::libprotobuf)

# The service, and what else both ends of a stream agree on.
add_library(litefit_service STATIC litefit/v1/service.proto wire.cc)
protobuf_generate(TARGET litefit_service IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR})
protobuf_generate(TARGET litefit_service IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR}
  LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
target_include_directories(litefit_service PRIVATE ${PROJECT_SOURCE_DIR})
find_library(XXHASH_LIBRARY xxhash REQUIRED)
target_link_libraries(litefit_service
  PUBLIC litefit_messages gRPC::grpc++ absl::strings
  PRIVATE ${XXHASH_LIBRARY})

include(CheckLibraryExists)
check_library_exists(${XXHASH_LIBRARY} XXH3_64bits_update_dispatch "" LITEFIT_XXH_DISPATCH)
if(LITEFIT_XXH_DISPATCH)
  set_source_files_properties(wire.cc PROPERTIES COMPILE_DEFINITIONS LITEFIT_XXH_DISPATCH)
endif()
