# An installation has the build folder's layout. It still finds Qt and the other libraries where they were at build time.
set_target_properties(opscope opscope_core opscope_kernels PROPERTIES INSTALL_RPATH "$ORIGIN/../lib"
                                                                      INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS opscope opscope_core opscope_kernels RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/opscope DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/opscope DESTINATION share)
install(FILES opscope.desktop DESTINATION share/applications)
install(FILES ${PROJECT_SOURCE_DIR}/resources/icons/opscope.svg DESTINATION share/icons/hicolor/scalable/apps)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/opscope)
