find_package(prometheus-cpp CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX /main.cc$)
add_library(litefit_server STATIC ${sources})
target_link_libraries(litefit_server
  PUBLIC litefit_core litefit_service absl::cord absl::time
  PRIVATE CLI11::CLI11 gRPC::grpc++_reflection litefit_settings OpenSSL::Crypto
          prometheus-cpp::pull)
# The parser runs once, and takes far longer to optimise than to run.
set_source_files_properties(config.cc PROPERTIES COMPILE_OPTIONS -O0)

# gRPC serves health without its descriptors, which reflection needs in order to describe it.
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)
add_custom_command(OUTPUT grpc/health/v1/health.pb.cc
  COMMAND protobuf::protoc -I ${GRPC_PROTO_DIR} --cpp_out=. grpc/health/v1/health.proto)

add_executable(litefit-server main.cc grpc/health/v1/health.pb.cc)
target_include_directories(litefit-server SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(litefit-server PRIVATE absl::synchronization litefit_server litefit_settings)
