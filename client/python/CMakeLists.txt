# The litefit program as the wheel ships it. Of the system it needs only the C library.

find_package(PkgConfig REQUIRED)
pkg_check_modules(archives REQUIRED grpc++ protobuf libxxhash)

# By file, since the targets would bring their shared libraries.
set(own litefit_cli litefit_render litefit_client litefit_core litefit_service litefit_messages
        litefit_tensorflow_messages)
list(TRANSFORM own REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE own_files)
set(others ${archives_STATIC_LIBRARIES} flatbuffers)
list(REMOVE_ITEM others dl pthread rt m)
list(REMOVE_DUPLICATES others)
list(TRANSFORM others REPLACE "(.+)" ":lib\\1.a")

add_executable(litefit-portable ../cli/main.cc)
add_dependencies(litefit-portable ${own})
target_link_libraries(litefit-portable
  PRIVATE litefit_settings -Wl,--start-group ${own_files} ${others} -Wl,--end-group ${ISAL_LIBRARY})
target_link_options(litefit-portable PRIVATE -static-libstdc++ -static-libgcc -s -Wl,--gc-sections)
# The archive of xxHash has one kind of vector unit, where its shared library chooses.
target_link_options(litefit-portable PRIVATE
  -Wl,--defsym=XXH3_64bits_update_dispatch=XXH3_64bits_update)
set_target_properties(litefit-portable PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)

install(PROGRAMS $<TARGET_FILE:litefit-portable> RENAME litefit DESTINATION litefit/bin
        COMPONENT wheel EXCLUDE_FROM_ALL)
# Debian has no archive of ISA-L, so it lies beside the program.
file(REAL_PATH ${ISAL_LIBRARY} isal)
install(FILES ${isal} RENAME libisal.so.2 DESTINATION litefit/bin COMPONENT wheel EXCLUDE_FROM_ALL)
