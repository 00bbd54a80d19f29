# `cmake --install` and `cpack`. The component "programs" alone is enough to run litefit.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/litefit)

install(TARGETS litefit litefit-server EXPORT litefit COMPONENT programs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
set_target_properties(litefit_client PROPERTIES EXPORT_NAME client)
set_target_properties(litefit_messages PROPERTIES EXPORT_NAME messages)
set_target_properties(litefit_service PROPERTIES EXPORT_NAME service)
install(TARGETS litefit_client litefit_messages litefit_service EXPORT litefit INCLUDES
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY client/include/ TYPE INCLUDE)
install(DIRECTORY proto/litefit ${PROJECT_BINARY_DIR}/proto/litefit TYPE INCLUDE
        FILES_MATCHING PATTERN *.proto PATTERN *.pb.h)
install(EXPORT litefit NAMESPACE litefit:: FILE litefitTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(litefitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/litefitConfig.cmake
              ${PROJECT_BINARY_DIR}/litefitConfigVersion.cmake
        DESTINATION ${package_dir})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The litefit project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libgrpc++-dev, libprotobuf-dev, libxxhash-dev, protobuf-compiler-grpc")
include(CPack)
