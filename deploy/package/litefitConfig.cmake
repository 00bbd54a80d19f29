# find_package(litefit) gives the library litefit::client, the programs litefit::litefit and
# litefit::litefit-server, and the function litefit_rewrite().

include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
find_dependency(Protobuf)
find_dependency(gRPC CONFIG)
find_dependency(ZLIB)
include(${CMAKE_CURRENT_LIST_DIR}/litefitTargets.cmake)

# litefit_rewrite(OUTPUT file MODEL file [FLAGS flag...])
#
# Adds a build step that rewrites MODEL, relative to the source folder, into OUTPUT, relative to the
# build folder. The report is saved as OUTPUT.json. Set LITEFIT_SERVER to use a server.
function(litefit_rewrite)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "OUTPUT;MODEL" "FLAGS")
  cmake_path(ABSOLUTE_PATH arg_MODEL)
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # --require-full-gpu fails with its output written, which must not pass for up to date.
  add_custom_command(OUTPUT ${arg_OUTPUT}
    BYPRODUCTS ${arg_OUTPUT}.json
    COMMAND litefit::litefit rewrite ${arg_MODEL} -o ${arg_OUTPUT}.new
            --report ${arg_OUTPUT}.json --quiet ${arg_FLAGS}
    COMMAND ${CMAKE_COMMAND} -E rename ${arg_OUTPUT}.new ${arg_OUTPUT}
    DEPENDS ${arg_MODEL} litefit::litefit
    COMMENT "Fitting ${arg_MODEL} to the GPU"
    VERBATIM)
endfunction()
