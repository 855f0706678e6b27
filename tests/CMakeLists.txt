find_package(Qt6 REQUIRED COMPONENTS Test)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB supportSources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${supportSources})
group_by_directory(test_support)
target_link_libraries(test_support PUBLIC opscope_core Qt6::Test)

# Tests need no display, and leave nothing in the user's home.
set(testEnvironment QT_QPA_PLATFORM=offscreen XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache PYTHONDONTWRITEBYTECODE=1)
if(isSanitized)
    # Protobuf is built without the annotations that the container overflow check needs.
    list(APPEND testEnvironment ASAN_OPTIONS=detect_container_overflow=0 UBSAN_OPTIONS=print_stacktrace=1)
    list(APPEND testEnvironment LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp)
endif()

# In a unity build, GCC treats each source file as a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# This file uses layout::Graph unqualified, which would be ambiguous in the other tests.
set_source_files_properties(core/layout/layout_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# One executable for each layer, and one CTest test for each file of it.
function(add_layer_tests layer)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${layer}/*.cpp)
    add_executable(${layer}_tests ${sources} main.cpp)
    set_target_properties(${layer}_tests PROPERTIES AUTOMOC ON UNITY_BUILD_BATCH_SIZE 0)
    target_link_libraries(${layer}_tests PRIVATE test_support ${ARGN})
    # Tests are many and run briefly, so compiling them costs more than running them.
    target_compile_options(${layer}_tests PRIVATE $<IF:$<CONFIG:Release>,-O1,-O0>)
    list(FILTER sources INCLUDE REGEX "_test.cpp$")
    foreach(source ${sources})
        get_filename_component(suite ${source} NAME_WE)
        cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE name)
        add_test(NAME ${name} COMMAND ${layer}_tests ${suite})
        set_tests_properties(${name} PROPERTIES ENVIRONMENT "${testEnvironment}" TIMEOUT 900)
    endforeach()
endfunction()

add_layer_tests(kernels)
add_layer_tests(core nlohmann_json::nlohmann_json)
# The rewrite layer has a function `emit`, which Qt would define as a macro.
target_compile_definitions(core_tests PRIVATE QT_NO_EMIT SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")
add_layer_tests(views opscope_views)
add_subdirectory(fuzz)
add_layer_tests(app opscope_window fuzz_targets)
add_dependencies(app_tests opscope)
target_compile_definitions(app_tests PRIVATE OPSCOPE_PROGRAM="$<TARGET_FILE:opscope>" PYTHON_PROGRAM="${Python3_EXECUTABLE}"
                                             SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}" BUILD_DIRECTORY="${PROJECT_BINARY_DIR}"
                                             CMAKE_PROGRAM="${CMAKE_COMMAND}" COMPILER_PROGRAM="${CMAKE_CXX_COMPILER}")
add_dependencies(app_tests manual_page)

add_executable(window_bench bench/window_bench.cpp)
target_link_libraries(window_bench PRIVATE opscope_window)

add_executable(screenshots screenshots/screenshots.cpp)
target_link_libraries(screenshots PRIVATE opscope_window test_support)

# The installation test builds this example as a user would; this target is for the warnings and the linter.
add_library(manual_example OBJECT ${PROJECT_SOURCE_DIR}/docs/example/largest.cpp)
target_include_directories(manual_example SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/include)
