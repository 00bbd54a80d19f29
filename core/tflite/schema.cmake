# litefit_tflite_schema: the headers that flatc makes of the .fbs files.
find_package(FlatBuffers CONFIG REQUIRED)

set(schemas ${CMAKE_CURRENT_LIST_DIR}/model.fbs ${CMAKE_CURRENT_LIST_DIR}/options.fbs)
set(generated_root ${PROJECT_BINARY_DIR}/generated)
set(generated ${generated_root}/core/tflite)
set(flatc flatbuffers::flatc --cpp --scoped-enums --no-warnings -o ${generated})
add_custom_command(
  OUTPUT ${generated}/model_generated.h ${generated}/options_bfbs_generated.h
  COMMAND ${flatc} --gen-name-strings ${CMAKE_CURRENT_LIST_DIR}/model.fbs
  COMMAND ${flatc} --binary --schema --bfbs-gen-embed ${CMAKE_CURRENT_LIST_DIR}/options.fbs
  DEPENDS ${schemas})

add_library(litefit_tflite_schema INTERFACE
  ${generated}/model_generated.h ${generated}/options_bfbs_generated.h)
target_include_directories(litefit_tflite_schema SYSTEM INTERFACE ${generated_root})
# Lets the reader learn where the flatbuffer ends and whatever follows it begins.
target_compile_definitions(litefit_tflite_schema INTERFACE FLATBUFFERS_TRACK_VERIFIER_BUFFER_SIZE)
