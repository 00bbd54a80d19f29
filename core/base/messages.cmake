# litefit_tensorflow_messages: the classes that protoc makes of tensorflow.proto.
set(generated_root ${PROJECT_BINARY_DIR}/generated)
set(generated ${generated_root}/core/base/tensorflow.pb)
file(MAKE_DIRECTORY ${generated_root})
add_custom_command(
  OUTPUT ${generated}.h ${generated}.cc
  COMMAND protobuf::protoc --cpp_out ${generated_root} -I ${PROJECT_SOURCE_DIR}
          ${CMAKE_CURRENT_LIST_DIR}/tensorflow.proto
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/tensorflow.proto)

add_library(litefit_tensorflow_messages STATIC ${generated}.h ${generated}.cc)
target_include_directories(litefit_tensorflow_messages SYSTEM PUBLIC ${generated_root})
target_link_libraries(litefit_tensorflow_messages PRIVATE protobuf::libprotobuf)
