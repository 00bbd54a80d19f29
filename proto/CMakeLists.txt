# The options and the report. They need no gRPC, so that core can use them.
add_library(litefit_messages STATIC
  litefit/v1/analysis_report.proto
  litefit/v1/options.proto
  litefit/v1/report.proto
  litefit/v1/rewrite_report.proto)
protobuf_generate(TARGET litefit_messages IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(litefit_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(litefit_messages PUBLIC protobuf::libprotobuf)
