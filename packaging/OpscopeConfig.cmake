# find_package(Opscope) defines the target Opscope::core.
if(TARGET Opscope::core)
    return()
endif()
get_filename_component(opscopePrefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(Opscope::core SHARED IMPORTED)
set_target_properties(Opscope::core PROPERTIES IMPORTED_LOCATION "${opscopePrefix}/lib/libopscope_core.so"
                                               IMPORTED_SONAME libopscope_core.so)
target_include_directories(Opscope::core INTERFACE "${opscopePrefix}/include")
target_compile_features(Opscope::core INTERFACE cxx_std_20)
target_link_libraries(Opscope::core INTERFACE "${opscopePrefix}/lib/libopscope_kernels.so")

# A program loads one C++ runtime, which must be at least as new as the one that Opscope was built with.
set(opscopeRuntime "${opscopePrefix}/lib/opscope/bundle/libstdc++.so.6")
if(EXISTS "${opscopeRuntime}" AND NOT (CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 15))
    target_link_libraries(Opscope::core INTERFACE "${opscopeRuntime}")
endif()
