# In a large file the compiler inlines less.
set(CMAKE_UNITY_BUILD OFF)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/kernels/simd/[^/]*$")
add_library(opscope_kernels SHARED ${sources} simd/dispatch.cpp)
target_include_directories(opscope_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opscope_kernels PRIVATE Eigen3::Eigen TBB::tbb ${CMAKE_DL_LIBS})
# Data is moved through integers of its width, whatever its type. Plain loops vectorize although their length is unknown.
target_compile_options(opscope_kernels PRIVATE -fno-strict-aliasing -ftree-vectorize)

if(isSanitized)
    # Coverage for the fuzzers, here and in every layer above.
    target_compile_options(opscope_kernels PUBLIC -fsanitize-coverage=inline-8bit-counters,pc-table)
endif()

function(compile_kernels target)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${target} PRIVATE Eigen3::Eigen)
    target_compile_definitions(${target} PRIVATE EIGEN_NO_DEBUG)
    # GCC warns of any vector type that is a template's argument, as Eigen's packets are.
    target_compile_options(${target} PRIVATE -O3 -ffp-contract=fast -fno-math-errno -Wno-ignored-attributes ${ARGN})
    if(isSanitized)
        # Only the address checks stay. The others keep Eigen's temporaries alive, and take minutes to compile.
        target_compile_options(${target} PRIVATE -O1 -fno-sanitize=undefined -fno-sanitize-address-use-after-scope)
    endif()
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
endfunction()

# Each instruction set is a module of its own with hidden symbols. Linked together, their copies of Eigen's inline
# functions would merge, and a CPU could be handed instructions that it lacks. A set that adds only integer GEMM instructions
# takes its other loops from the set named by `base`.
function(add_kernel_module name base)
    if(name STREQUAL base)
        add_library(loops_${name} OBJECT simd/double_gemm.cpp simd/pipeline.cpp simd/pointwise.cpp simd/reductions.cpp
                                         simd/transpose.cpp simd/window.cpp simd/winograd.cpp)
        compile_kernels(loops_${name} ${ARGN})
    endif()
    add_library(kernels_${name} MODULE simd/module.cpp simd/gemm.cpp $<TARGET_OBJECTS:loops_${base}>)
    compile_kernels(kernels_${name} ${ARGN})
    target_compile_definitions(kernels_${name} PRIVATE OPSCOPE_ISA_NAME="${name}")
    target_link_options(kernels_${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/simd/exports.map)
    set_target_properties(kernels_${name} PROPERTIES PREFIX ""
                                                     LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/opscope)
    add_dependencies(opscope_kernels kernels_${name})
endfunction()

add_kernel_module(baseline baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    add_kernel_module(avx2 avx2 -march=x86-64-v3)
    add_kernel_module(avx512 avx512 -march=x86-64-v4 -mprefer-vector-width=512)
    add_kernel_module(avx512vnni avx512 -march=x86-64-v4 -mavx512vnni -mprefer-vector-width=512)
endif()
