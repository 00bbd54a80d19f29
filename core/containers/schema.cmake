# litefit_container_schema: the header that flatc makes of litertlm.fbs.
set(generated ${PROJECT_BINARY_DIR}/generated/core/containers)
add_custom_command(
  OUTPUT ${generated}/litertlm_generated.h
  COMMAND flatbuffers::flatc --cpp --scoped-enums --gen-mutable --no-warnings -o ${generated}
          ${CMAKE_CURRENT_LIST_DIR}/litertlm.fbs
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/litertlm.fbs)
add_library(litefit_container_schema INTERFACE ${generated}/litertlm_generated.h)
