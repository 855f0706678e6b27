cmake_minimum_required(VERSION 3.25)
project(Opscope VERSION 0.2.0 DESCRIPTION "Inspect and run ONNX and PaddlePaddle models" LANGUAGES CXX)

option(OPSCOPE_BUILD_TESTS "Build the test suites" ON)
set(OPSCOPE_BUNDLE_FROM "" CACHE PATH "A conda environment whose libraries are bundled with an installation")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The build directory is laid out as an installation, so that programs find their modules and examples the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -fno-math-errno
                    -fno-semantic-interposition)
add_link_options(LINKER:--as-needed)
string(COMPARE EQUAL "${CMAKE_BUILD_TYPE}" Sanitizers isSanitized)

find_package(Eigen3 5 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)
find_package(ONNX 1.22 REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)
find_package(inja REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_package(re2 REQUIRED)
find_package(yaml-cpp REQUIRED)
find_library(sndfileLibrary sndfile REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Qt6 6.12 REQUIRED COMPONENTS Widgets)

# With CMAKE_UNITY_BUILD, compiles each directory's sources as one file. Most of the time of a build or a lint is otherwise
# spent on the same headers again and again.
function(group_by_directory target)
    get_target_property(sources ${target} SOURCES)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source)
        cmake_path(GET source PARENT_PATH directory)
        cmake_path(GET directory FILENAME directory)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${directory})
    endforeach()
endfunction()

add_subdirectory(kernels)
add_subdirectory(core)
add_subdirectory(resources)
add_subdirectory(views)
add_subdirectory(app)
add_subdirectory(packaging)

if(OPSCOPE_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
